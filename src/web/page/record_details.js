// What an opened record shows: its whole message, its fields, and the lines around it.

import {asApiError, ask} from "./api.js";
import {button, element} from "./dom.js";
import {counted, iso} from "./format.js";
import {noteLine} from "./notes.js";
import {currentQuery} from "./query.js";
import {asText, recordLine} from "./record_line.js";
import {isNameable, term, termButton} from "./terms.js";
import {safeText} from "./text.js";

/** @typedef {import("./api.js").LogRecord} LogRecord */

// A record may be megabytes. The download has all of it.
const MESSAGE_LIMIT = 20000;
const VALUE_LIMIT = 1000;
const FIELD_LIMIT = 200;

const FIRST_REACH = 5;
const LAST_REACH = 320;

/**
 * @param {string} name
 * @param {string} value
 */
function field(name, value) {
    const shown = element("dd", "", safeText(value, VALUE_LIMIT));
    if (name !== "time" && name !== "received" && isNameable(name) && value.length <= VALUE_LIMIT)
        shown.append(termButton(name, "=", value), termButton(name, "!=", value));
    return element("div", "", element("dt", "", safeText(name)), shown);
}

/** @param {LogRecord} record */
function fieldList(record) {
    const all = [
        ...Object.entries(record).filter(([name]) => !["id", "message", "fields"].includes(name)),
        ...Object.entries(record.fields || {}).map(([key, value]) => [`fields.${key}`, value]),
    ];
    const shown = all.slice(0, FIELD_LIMIT).map(([name, value]) => field(`${name}`, asText(value)));
    if (all.length > FIELD_LIMIT)
        shown.push(
            element("div", "muted", `and ${counted(all.length - FIELD_LIMIT, "more field")}`),
        );
    return element("dl", "fields", ...shown);
}

/**
 * A live record has no id, so its stored twin is looked for among those received with it.
 * @param {LogRecord} record
 * @param {string} sink
 * @returns {Promise<number | undefined>}
 */
async function findId(record, sink) {
    const request = {
        sink,
        filter: term("host", "=", record.host || ""),
        limit: 1000,
        by: "received",
        since: record.received,
        until: iso(Date.parse(record.received) + 1),
    };
    let before = null;
    do {
        /** @type {import("./api.js").Page} */
        const page = await ask("records", {...request, before});
        const twin = page.records.find(
            ({received, time, app, message}) =>
                received === record.received &&
                time === record.time &&
                app === record.app &&
                message === record.message,
        );
        if (twin) return twin.id;
        before = page.next;
    } while (before);
    return undefined;
}

/**
 * @param {HTMLElement} place
 * @param {LogRecord} record
 * @param {number} reach
 */
async function showContext(place, record, reach) {
    const {sink} = currentQuery();
    const id = record.id || (await findId(record, sink));
    /** @type {{records: LogRecord[], notes?: import("./api.js").Note[]}} */
    const {records, notes = []} = id ? await ask("context", {id, reach, sink}) : {records: []};
    const lines = records.reverse().map(neighbour => {
        const line = recordLine("div", neighbour);
        line.classList.toggle("itself", neighbour.id === id);
        return line;
    });
    place.replaceChildren(
        ...(lines.length ? lines : ["The sink does not hold this record."]),
        ...notes.map(noteLine),
    );
    return records.length > reach && reach < LAST_REACH;
}

/** @param {LogRecord} record */
function context(record) {
    const place = element("div", "context", "Loading…");
    let reach = FIRST_REACH;
    const load = () =>
        showContext(place, record, reach).then(
            hasMore => {
                more.hidden = !hasMore;
            },
            caught => {
                const error = asApiError(caught);
                place.replaceChildren(
                    error.code === "no-database"
                        ? "They need a sink that stores records."
                        : error.message,
                );
            },
        );
    const more = button("plain more", "Show more", () => {
        reach *= 4;
        load();
    });
    more.hidden = true;
    load();
    return [element("h3", "", "Lines around it from ", safeText(record.host || ""), more), place];
}

/** @param {LogRecord} record */
export function recordDetails(record) {
    return element(
        "div",
        "details",
        element("p", "whole", safeText(record.message, MESSAGE_LIMIT)),
        fieldList(record),
        ...context(record),
    );
}

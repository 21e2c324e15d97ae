// What an opened record shows: its whole message, its fields, and the lines around it.

import {asApiError, ask} from "./api.js";
import {button, element, offerMore} from "./dom.js";
import {counted, iso} from "./format.js";
import {isLong, longText} from "./long_text.js";
import {noteLine} from "./notes.js";
import {currentQuery} from "./query.js";
import {asText, recordLine} from "./record_line.js";
import {isNameable, term, termButton} from "./terms.js";
import {safeText} from "./text.js";

/** @typedef {import("./api.js").LogRecord} LogRecord */

// A record may be megabytes, so at first it shows this much of its message, and of its long values
// together. Buttons give the rest.
const MESSAGE_PART = 20000;
const VALUES_PART = 40000;
const FIELDS_AT_ONCE = 200;
/** A longer value makes no useful term of a filter. */
const LONGEST_TERM = 1000;

const FIRST_REACH = 5;
const LAST_REACH = 320;

/**
 * @param {string} name
 * @param {string} value
 * @param {number} part how much of a long text shows at first
 */
function field(name, value, part) {
    /** @param {string} text */
    const show = text => (isLong(text) ? longText(text, "", part) : safeText(text, Infinity));
    const shown = element("dd", "", show(value));
    if (name !== "time" && name !== "received" && isNameable(name) && value.length <= LONGEST_TERM)
        shown.append(termButton(name, "=", value), termButton(name, "!=", value));
    return element("div", isLong(value) ? "wide" : "", element("dt", "", show(name)), shown);
}

/** @param {LogRecord} record */
function fieldList(record) {
    const rest = [
        ...Object.entries(record).filter(([name]) => !["id", "message", "fields"].includes(name)),
        ...Object.entries(record.fields || {}).map(([key, value]) => [`fields.${key}`, value]),
    ].map(([name, value]) => [`${name}`, asText(value)]);
    const fields = element("dl", "fields");
    const showSome = () => {
        const some = rest.splice(0, FIELDS_AT_ONCE);
        const part = Math.ceil(VALUES_PART / some.flat().filter(isLong).length);
        fields.append(...some.map(([name, value]) => field(name, value, part)));
        offerMore(more, rest.length ? counted(rest.length, "field") : "");
    };
    const more = button("plain more-fields", "", showSome);
    showSome();
    return [fields, more];
}

/** @param {LogRecord} record */
const content = record => [longText(record.message, "whole", MESSAGE_PART), ...fieldList(record)];

/**
 * A line around the opened record. It may be cut, so it opens too.
 * @param {LogRecord} record
 */
function neighbourLine(record) {
    const line = recordLine("div", record);
    const toggle = () => {
        const isOpen = line.getAttribute("aria-expanded") === "true";
        if (isOpen) line.nextElementSibling?.remove();
        else line.after(element("div", "details", ...content(record)));
        line.setAttribute("aria-expanded", `${!isOpen}`);
    };
    line.tabIndex = 0;
    line.setAttribute("role", "button");
    line.setAttribute("aria-expanded", "false");
    line.addEventListener("click", () => getSelection()?.isCollapsed && toggle());
    line.addEventListener("keydown", event => {
        if (/** @type {KeyboardEvent} */ (event).key === "Enter") toggle();
    });
    return line;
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
        const line = neighbourLine(neighbour);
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
    let isLoading = false;
    // Of two requests at once, the slower would be shown. A disabled button would lose the focus.
    const load = async () => {
        if (isLoading) return;
        isLoading = true;
        try {
            more.hidden = !(await showContext(place, record, reach));
            reach *= 4;
        } catch (caught) {
            const {code, message} = asApiError(caught);
            place.replaceChildren(
                code === "no-database" ? "They need a sink that stores records." : message,
            );
        }
        isLoading = false;
    };
    const more = button("plain more", "Show more", load);
    more.hidden = true;
    load();
    return [element("h3", "", "Lines around it from ", safeText(record.host || ""), more), place];
}

/** @param {LogRecord} record */
export function recordDetails(record) {
    return element("div", "details", ...content(record), ...context(record));
}

// A record on one line.

import {chosenColumns, shortName} from "./columns.js";
import {element} from "./dom.js";
import {clock, day} from "./format.js";
import {currentQuery} from "./query.js";
import {plainText, safeText} from "./text.js";

/** More than the widest screen shows. */
const LINE_LIMIT = 400;

/**
 * A field's value. Whatever is not text is written as JSON.
 * @param {unknown} value
 */
export const asText = value => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {import("./api.js").LogRecord} record */
function body({message, fields}) {
    const made = element("span", "message", safeText(message, LINE_LIMIT));
    const isObject = /^\s*(@cee:)?\s*\{\s*"/.test(message);
    if (fields && !isObject && message.length < LINE_LIMIT) {
        const pairs = Object.entries(fields)
            .slice(0, 20)
            .map(([key, value]) => `${key}=${asText(value)}`);
        made.append(" ", element("span", "pairs", safeText(pairs.join(" "), LINE_LIMIT)));
    }
    return made;
}

/**
 * @param {import("./api.js").LogRecord} record
 * @param {string} name
 */
function chosenCell(record, name) {
    const key = name.replace(/^fields\./, "");
    const members = Object.entries(key === name ? record : record.fields || {});
    const member = members.find(([known]) => known === key);
    const text = member ? asText(member[1]) : "";
    const cell = element("span", "", ...(text ? [safeText(text)] : []));
    cell.title = plainText(text);
    cell.dataset.name = plainText(shortName(name));
    return cell;
}

/**
 * @param {"summary" | "div"} tag
 * @param {import("./api.js").LogRecord} record
 */
export function recordLine(tag, record) {
    const time = Date.parse(currentQuery().by === "received" ? record.received : record.time);
    const [seconds, fraction] = clock(time, 1).split(".");
    const when = element(
        "time",
        "",
        element("span", "day", `${day(time)} `),
        seconds,
        element("span", "fraction", `.${fraction}`),
    );
    const cells = chosenColumns().map(name => chosenCell(record, name));
    return element(
        tag,
        `line ${record.severity}`,
        when,
        element("span", "severity", record.severity),
        element("span", "host", safeText(record.host || "", 64)),
        element("span", "app", safeText(record.app || "", 64)),
        ...(cells.length ? [element("span", "chosen", ...cells)] : []),
        body(record),
    );
}

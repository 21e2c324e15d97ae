// Records that belong in the list and are not there: how many, and the way to them.

import {element, find, refill} from "./dom.js";
import {SECOND, count, counted, iso, period} from "./format.js";
import {linkTo} from "./query.js";

/**
 * From `least` to `most` records, which were received between two times.
 * @typedef {{least: number, most: number, since: number, until: number}} Gap
 */

const marks = find("marks", HTMLElement);

/** @type {Gap} */
export const NO_GAP = {least: 0, most: 0, since: Infinity, until: -Infinity};

/**
 * @param {import("./api.js").LogRecord} record
 * @returns {Gap} what it leaves when it is dropped
 */
export function gapOf(record) {
    const since = Date.parse(record.received);
    return {least: 1, most: 1, since, until: since + 1};
}

/**
 * @param {Gap} a
 * @param {Gap} b
 * @returns {Gap}
 */
export const joinGaps = (a, b) => ({
    least: a.least + b.least,
    most: a.most + b.most,
    since: Math.min(a.since, b.since),
    until: Math.max(a.until, b.until),
});

/** @param {Gap} gap */
function size({least, most}) {
    if (least === most) return counted(least, "record");
    if (most < Infinity) return `${least ? count(least) : "Up"} to ${counted(most, "record")}`;
    return least ? `At least ${counted(least, "record")}` : "An unknown number of records";
}

/**
 * The link opens a tab of its own, so that this list and its other gaps are not lost. The styles
 * put the advice in its place if nothing is stored.
 * @param {Gap} gap
 */
export function describeGap(gap) {
    const since = Math.min(gap.since, gap.until - 1); // The server's clock may have been put back.
    const link = element("a", "open-gap", "Open them");
    link.href = linkTo({since: iso(since), until: iso(gap.until), by: "received", live: ""});
    link.target = "_blank";
    return element(
        "span",
        "",
        `${size(gap)} not shown `,
        element("span", "when", `(${period(since, gap.until, SECOND)}) `),
        link,
        element(
            "span",
            "no-store",
            "No sink stores them. Add one with ",
            element("code", "", "type = store"),
            ", or follow with ",
            element("code", "", "logpond tail"),
            ".",
        ),
    );
}

/**
 * These stay in view above the list, wherever it is scrolled.
 * @param {Node[]} lines
 */
export function showMarks(...lines) {
    const hadFocus = marks.contains(document.activeElement);
    refill(marks, lines);
    if (hadFocus) marks.querySelector("a")?.focus({preventScroll: true});
}

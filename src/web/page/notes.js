// What the reader must know about the answers in view: damage, estimates, and what is left out.

import {button, element, find, refill} from "./dom.js";
import {go} from "./query.js";
import {safeText} from "./text.js";

/** @typedef {import("./api.js").Note} Note */

/** The list and the counts each tell of these, in words that may differ. */
const TOLD_ONCE = ["behind", "damage", "outside-range", "range-unchecked"];

const place = find("notes", HTMLElement);
/** @type {Map<string, Note>} */
const shown = new Map();

/** @param {Note} note */
export function noteLine({kind, text}) {
    const tone = kind === "damage" ? "bad" : kind === "remark" ? "info" : "doubtful";
    const line = element("p", `note ${tone}`, safeText(text, 2000));
    if (kind === "outside-range" || kind === "range-unchecked")
        line.append(
            " ",
            button("plain", "Search by time of receipt", () => go({by: "received"})),
        );
    if (kind === "behind")
        line.append(
            " ",
            button("plain", "Search again", () => go({})),
        );
    return line;
}

/** The next notes replace this one, since in live mode the sink may catch up. */
export const expireLagNote = () => shown.delete("behind");

export function clearNotes() {
    shown.clear();
    place.replaceChildren();
}

/**
 * They stay until the query changes.
 * @param {Note[]} [notes]
 */
export function showNotes(notes = []) {
    for (const note of notes)
        shown.set(TOLD_ONCE.includes(note.kind) ? note.kind : note.text, note);
    if (shown.has("outside-range")) shown.delete("range-unchecked");
    refill(place, Array.from(shown.values(), noteLine));
}

// Links from one view to another, which take the keyboard's focus along.

import {element, find} from "./dom.js";
import {go, linkTo, releaseRange} from "./query.js";

/** @typedef {Partial<import("./query.js").Query>} Changes */

/**
 * @param {Changes} changes
 * @param {string} [part] the id of what to show and focus, by default the whole view
 */
export function visit(changes, part) {
    // What the status tells of may have arrived after the last search.
    if (changes.filter !== undefined) releaseRange();
    go(changes);
    const place = find(part || `${changes.view || "records"}-view`, HTMLElement);
    scrollTo(0, 0);
    place.focus({preventScroll: true});
    if (part) place.scrollIntoView({block: "nearest"});
}

/**
 * @param {string} className
 * @param {import("./dom.js").Child} label
 * @param {Changes} changes
 * @param {string} [part]
 */
export function link(className, label, changes, part = "") {
    const made = element("a", className, label);
    made.href = linkTo(changes);
    made.dataset.visit = JSON.stringify({changes, part});
    return made;
}

addEventListener("click", event => {
    const clicked = event.target instanceof Element && event.target.closest("a");
    if (!clicked || !clicked.dataset.visit || event.ctrlKey || event.metaKey || event.shiftKey)
        return;
    event.preventDefault();
    clicked.closest("dialog")?.close();
    const {changes, part} = JSON.parse(clicked.dataset.visit);
    visit(changes, part);
});

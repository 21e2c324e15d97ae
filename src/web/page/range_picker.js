// The time range: one of the usual ones, or any two times.

import {find} from "./dom.js";
import {iso, localIso} from "./format.js";
import {currentQuery} from "./query.js";

/** @typedef {import("./query.js").Query} Query */

export const rangeMenu = find("range", HTMLSelectElement);
const custom = find("custom-range", HTMLElement);
const ends = [find("since", HTMLInputElement), find("until", HTMLInputElement)];

/** Until then the query keeps its own words, such as "yesterday", and its microseconds. */
let isEdited = false;

/** @param {Query} query */
export function showRange({since, until}) {
    const isUsual = !until && Array.from(rangeMenu.options).some(option => option.value === since);
    rangeMenu.value = isUsual ? since : "custom";
    custom.hidden = isUsual;
    isEdited = false;
}

/**
 * Fills in the two times as the server understood them.
 * @param {number[]} times
 */
export function showEnds(...times) {
    if (!isEdited) ends.forEach((end, i) => (end.value = localIso(times[i]).slice(0, 19)));
}

export function editEnds() {
    custom.hidden = false;
    isEdited = true;
}

/** @returns {Partial<Query>} */
export function chosenRange() {
    if (rangeMenu.value !== "custom") return {since: rangeMenu.value, until: ""};
    if (!isEdited) return {};
    const [since, until] = ends.map(end => end.value && iso(Date.parse(end.value)));
    return {since: since || "all", until, live: until ? "" : currentQuery().live};
}

custom.addEventListener("input", editEnds);

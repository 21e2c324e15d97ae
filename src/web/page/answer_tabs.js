// The tabs that show the same matches as a list, as a chart or as patterns.

import {find, refill} from "./dom.js";
import {currentQuery} from "./query.js";
import {partsOf, wordOf} from "./query_edit.js";
import {stageButton} from "./terms.js";

const EVERY = /\severy\s+(\d+\s+)?\S+/i;

const place = find("answer-tabs", HTMLElement);

/** @param {string} interval of a chart */
export function showTabs(interval) {
    const {filter, since} = currentQuery();
    const {rows} = partsOf(filter);
    const [stage = ""] = rows;
    const isStats = wordOf(stage) === "stats";
    const isChart = isStats && EVERY.test(stage);
    const chart = `${isStats ? stage.replace(EVERY, "") : "stats count"} every ${interval}`;
    // Only a range with a start has a time before it, against which a pattern can be new.
    const patterns = since === "all" ? "patterns" : "patterns compare";
    const tabs = [
        {label: "List", ending: "", isShown: !stage},
        {label: "Chart", ending: chart, isShown: isChart},
        {label: "Patterns", ending: patterns, isShown: wordOf(stage) === "patterns"},
    ];
    if (!tabs.some(tab => tab.isShown))
        tabs.push({label: "Table", ending: rows.join(" | "), isShown: true});
    const buttons = tabs.map(({label, ending, isShown}) => {
        const tab = stageButton(label, ending);
        tab.setAttribute("aria-current", `${isShown}`);
        return tab;
    });
    refill(place, buttons);
}

find("skip-fields", HTMLElement).addEventListener("click", () =>
    place.querySelector("button")?.focus(),
);

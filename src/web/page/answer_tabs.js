// The tabs that show the same matches as a list, as a chart or as patterns.

import {find, refill} from "./dom.js";
import {currentQuery} from "./query.js";
import {intervalIn, patternsStage, withInterval} from "./query_edit.js";
import {partsOf, wordOf} from "./query_text.js";
import {stageButton} from "./terms.js";

const place = find("answer-tabs", HTMLElement);

/** @param {string} interval of a chart */
export function showTabs(interval) {
    const {filter, since} = currentQuery();
    const {rows} = partsOf(filter);
    const [stage = ""] = rows;
    const chart = withInterval(wordOf(stage) === "stats" ? stage : "stats count", interval);
    const patterns = patternsStage(since !== "all");
    const tabs = [
        {label: "List", ending: "", isShown: !stage},
        {label: "Chart", ending: chart, isShown: Boolean(intervalIn(stage))},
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

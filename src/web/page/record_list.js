// The list of records, newest first, and the notice at its end.

import {element, find} from "./dom.js";
import {showMarks} from "./gaps.js";
import {recordDetails} from "./record_details.js";
import {recordLine} from "./record_line.js";

export const scroller = find("results", HTMLElement);
export const list = find("records", HTMLElement);
export const listEnd = find("list-end", HTMLElement);

/** @param {import("./api.js").LogRecord} record */
export function recordRow(record) {
    const row = element("details", "record", recordLine("summary", record));
    row.addEventListener("toggle", () => {
        if (row.children.length > 1) row.children[1].remove();
        if (row.open) row.append(recordDetails(record));
    });
    return row;
}

/**
 * A line among the records that is none of them.
 * @param {import("./dom.js").Child[]} content
 */
export const divider = (...content) => element("p", "divider", ...content);

/** @param {Node[]} rows */
export function startList(...rows) {
    list.replaceChildren(...rows);
    showMarks();
    list.removeAttribute("aria-busy");
    scroller.scrollTop = 0;
}

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} advice
 */
export function endList(title, ...advice) {
    listEnd.replaceChildren(element("strong", "", title), ...advice);
}

/** @param {1 | -1} step */
export function moveFocus(step) {
    const lines = Array.from(list.querySelectorAll("summary, tbody a"));
    const row = document.activeElement && document.activeElement.closest(".record, tr");
    const next = lines[row ? lines.findIndex(line => row.contains(line)) + step : 0];
    if (next instanceof HTMLElement) {
        next.focus({preventScroll: true});
        next.scrollIntoView({block: "nearest"});
    } else if (row && step > 0) {
        listEnd.scrollIntoView({block: "nearest"});
        listEnd.querySelector("button")?.focus();
    }
}

// Selecting a line's text ends in a click, which must not open the record.
list.addEventListener("click", event => {
    const selected = getSelection();
    const line = event.target instanceof Element && event.target.closest("summary");
    if (
        line &&
        event.detail &&
        selected &&
        !selected.isCollapsed &&
        line.contains(selected.focusNode)
    )
        event.preventDefault();
});

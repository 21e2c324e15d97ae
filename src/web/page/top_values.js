// A field's commonest values, and the questions that can be asked of it.

import {element, find, refill} from "./dom.js";
import {shortCount, sum} from "./format.js";
import {fieldWord, stageButton, termButton} from "./terms.js";
import {safeText} from "./text.js";

const SHOWN = 5;

/** @param {string} text */
export const amount = text => element("span", "amount", text);

/**
 * @param {string} field
 * @param {import("./api.js").Top} top
 * @param {(records: number, isLeast?: boolean) => string} measure
 */
export function valueItems(field, {values, others}, measure) {
    const listed = values.slice(0, SHOWN).map(({value, count, isLeast}) => {
        const share = element("progress", "");
        share.value = count / values[0].count;
        share.setAttribute("aria-hidden", "true");
        const name = value ? safeText(value) : element("i", "", "none");
        const label = element("span", "", name, amount(measure(count, isLeast)), share);
        return element(
            "li",
            "",
            termButton(field, "=", value, label),
            termButton(field, "!=", value),
        );
    });
    const rest = others + sum(values.slice(SHOWN).map(value => value.count));
    if (rest) listed.push(element("li", "others", "others ", amount(measure(rest))));
    return listed.length ? listed : [element("li", "others", "none")];
}

/**
 * @param {string} field
 * @param {string} interval of a chart
 */
export const countButtons = (field, interval) => [
    stageButton("Count", `stats count by ${fieldWord(field)}`),
    stageButton("Chart", `stats count by ${fieldWord(field)} every ${interval}`),
];

/**
 * @param {import("./api.js").Summary | null} summary
 * @param {string} interval of a chart
 */
export function showTopValues(summary, interval) {
    /** @type {(records: number, isLeast?: boolean) => string} */
    const measure = (records, isLeast) =>
        `${isLeast || summary?.partial ? "≥ " : ""}${shortCount(records)}`;
    for (const field of ["host", "app"]) {
        const items = summary ? valueItems(field, summary.top[field], measure) : [];
        refill(find(`top-${field}`, HTMLElement), items);
        refill(find(`ask-${field}`, HTMLElement), summary ? countButtons(field, interval) : []);
    }
}

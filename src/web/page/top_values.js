// The hosts and apps with most records.

import {element, find, refill} from "./dom.js";
import {shortCount, sum} from "./format.js";
import {termButton} from "./terms.js";
import {safeText} from "./text.js";

const SHOWN = 10;

/** @param {number} records */
const amount = records => element("span", "amount", shortCount(records));

/**
 * @param {string} field
 * @param {import("./api.js").Top} top
 */
function items(field, {values, others}) {
    const listed = values.slice(0, SHOWN).map(({value, count}) => {
        const share = element("progress", "");
        share.value = count / values[0].count;
        share.setAttribute("aria-hidden", "true");
        const name = value ? safeText(value) : element("i", "", "none");
        const label = element("span", "", name, amount(count), share);
        return element(
            "li",
            "",
            termButton(field, "=", value, label),
            termButton(field, "!=", value),
        );
    });
    const rest = others + sum(values.slice(SHOWN).map(value => value.count));
    if (rest) listed.push(element("li", "others", "others ", amount(rest)));
    return listed.length ? listed : [element("li", "others", "none")];
}

/** @param {import("./api.js").Summary | null} summary */
export function showTopValues(summary) {
    for (const field of ["host", "app"])
        refill(find(`top-${field}`, HTMLElement), summary ? items(field, summary.top[field]) : []);
}

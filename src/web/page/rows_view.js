// The answer to stats, top or patterns: a chart if it has intervals, and a table.

import {chart} from "./chart.js";
import {element, find} from "./dom.js";
import {count, counted} from "./format.js";
import {arePatterns, rowTable} from "./row_table.js";

/** As many as the API gives. A chart needs a row for each group in each interval. */
export const MOST_TABLE_ROWS = 10000;

/** @param {import("./api.js").Rows} answer */
export function rowsView(answer) {
    const {columns, rows, every, more, notes = []} = answer;
    const shown = `The ${every ? "newest" : "first"} ${count(rows.length)} of `;
    const size = `${more ? shown : ""}${counted(rows.length + more, "row")}`;
    const facts = [element("b", more ? "partial" : "", size)];
    const mark = columns.find(({role}) => role === "mark");
    if (mark) {
        const marked = count(rows.filter(row => row[mark.name]).length);
        facts.push(element("span", "", `${marked} new, unseen in the 24 hours before the range`));
    }
    if (notes.some(({kind}) => kind === "approximate"))
        facts.push(element("span", "partial", "Approximate"));
    if (notes.some(({kind}) => ["cut", "damage", "behind"].includes(kind)))
        facts.push(element("span", "partial", "Incomplete"));
    const download = element("a", "", "Download CSV");
    download.href = find("download", HTMLAnchorElement).href;
    download.download = "";
    const alsoParts = arePatterns(columns) ? ", or a <*> for its values" : "";
    const hint = `Click a ${every ? "point or a " : ""}row for its records${alsoParts}`;
    const head = element("p", "row-facts", ...facts, element("span", "muted", hint), download);
    return [head, ...(every ? chart(answer) : []), rowTable(answer)];
}

// The rows that stats, top and patterns give, as a table.

import {element} from "./dom.js";
import {clock, day} from "./format.js";
import {safeText} from "./text.js";

const CELL_LIMIT = 1000;
const RESULT = new Intl.NumberFormat("en", {maximumFractionDigits: 3});

/**
 * @param {string | number | null} value
 * @param {string} role
 */
function content(value, role) {
    if (value === null) return element("span", "muted", "–");
    // Only the least and the greatest time are results that are no numbers.
    if (role === "interval" || (role === "result" && typeof value === "string")) {
        const time = Date.parse(`${value}`);
        return `${day(time)} ${clock(time, time % 1000 ? 1 : 1000)}`;
    }
    if (role === "result" && typeof value === "number" && (value === 0 || Math.abs(value) >= 1))
        return RESULT.format(value);
    return safeText(`${value}`, CELL_LIMIT);
}

/** @param {import("./api.js").Rows} answer */
export function rowTable({columns, rows}) {
    const heads = columns.map(({name, role}) => element("th", role, safeText(name)));
    const lines = rows.map(row =>
        element(
            "tr",
            "",
            ...columns.map(({name, role}) => element("td", role, content(row[name], role))),
        ),
    );
    return element(
        "table",
        "",
        element("thead", "", element("tr", "", ...heads)),
        element("tbody", "", ...lines),
    );
}

// Rows as a table. A click on a head sorts it, and one on a row opens the records behind it.

import {button, element, refill} from "./dom.js";
import {count} from "./format.js";
import {patternParts} from "./pattern_parts.js";
import {go, linkTo} from "./query.js";
import {CELL_LIMIT, asNumber, valueIn} from "./row_values.js";
import {safeText} from "./text.js";

/**
 * @typedef {import("./api.js").Column} Column
 * @typedef {import("./api.js").Rows} Rows
 * @typedef {{name: string, sign: number}} Order the sign is 1 for ascending, and -1 for descending
 */

/** The table grows by so many rows at a time, to keep the document small. */
const PAGE = 200;
const TEXTS = new Intl.Collator("en", {numeric: true});

/**
 * The places of the rows in that order. Absent values come last either way.
 * @param {import("./api.js").Row[]} rows
 * @param {Order} order
 */
function sorted(rows, {name, sign}) {
    const values = rows.map(row => row[name] ?? null);
    const areNumbers = values.every(value => value === null || !Number.isNaN(asNumber(value)));
    return Array.from(rows.keys()).sort((i, j) => {
        const [a, b] = [values[i], values[j]];
        if (a === null || b === null) return Number(a === null) - Number(b === null);
        return sign * (areNumbers ? asNumber(a) - asNumber(b) : TEXTS.compare(`${a}`, `${b}`));
    });
}

/** @param {Column[]} columns */
export const arePatterns = columns => columns.some(({role}) => role === "example");

/**
 * @param {Rows} answer
 * @param {number} place
 */
function line({columns, rows, behind}, place) {
    const cells = columns.map(column => {
        const value = rows[place][column.name];
        const isPattern = column.role === "group" && arePatterns(columns);
        const content =
            isPattern && typeof value === "string" && value.length <= CELL_LIMIT
                ? patternParts(value, `${behind[place].filter}`)
                : valueIn(value, column);
        return element("td", column.role, content);
    });
    const first = cells[columns.findIndex(({role}) => role !== "mark")];
    // A true link can be reached by keyboard, and opened in another tab.
    const link = element("a", "", ...first.childNodes);
    link.href = linkTo(behind[place]);
    link.title = "Open these records";
    first.append(link);
    const made = element("tr", "", ...cells);
    made.addEventListener("click", event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        if (event.target instanceof HTMLButtonElement) return;
        event.preventDefault();
        // Selecting text ends in a click too.
        if (!event.detail || getSelection()?.isCollapsed) go(behind[place]);
    });
    return made;
}

/** @param {Rows} answer */
export function rowTable(answer) {
    const {columns, rows} = answer;
    const mark = columns.find(({role}) => role === "mark");
    /** @type {Order} */
    let order = history.state?.order || {name: mark ? mark.name : "", sign: -1};
    let length = PAGE;

    /** @param {Column} column */
    function sortBy({name, role}) {
        const first = role === "group" || role === "example" ? 1 : -1;
        order = {name, sign: order.name === name ? -order.sign : first};
        // Back then returns to the table as it was sorted.
        history.replaceState({...history.state, order}, "");
        draw();
    }

    /** @param {Column} column */
    function head(column) {
        const sort = button("plain", safeText(column.name), () => sortBy(column));
        const made = element("th", column.role, sort);
        if (column.name === order.name)
            made.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
        return made;
    }

    function draw() {
        refill(heads, columns.map(head));
        const places = sorted(rows, order).slice(0, length);
        body.replaceChildren(...places.map(place => line(answer, place)));
        more.hidden = length >= rows.length;
        more.textContent = `Show more of the ${count(rows.length)} rows`;
    }

    const heads = element("tr", "");
    const body = element("tbody", "");
    const more = button("more-rows", "", () => {
        const firstNew = length;
        length += PAGE;
        draw();
        body.children[firstNew].querySelector("a")?.focus();
    });
    draw();
    const table = element("table", "", element("thead", "", heads), body);
    return element("div", "row-table", table, more);
}

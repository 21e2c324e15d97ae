// Turns the rows of `every` into what a chart draws: its intervals, and a series for each group.

import {asNumber} from "./row_values.js";

/**
 * @typedef {{since: number, until: number}} Interval
 *
 * @typedef {object} Series
 * @property {(string | number | null)[]} group the values of the columns after `by`
 * @property {Map<number, number>} rows the place of its row, by the place of the interval
 * @property {number} peak its highest value, as a fraction of the highest of that function
 */

/**
 * The series that peak highest in any function come first, so that an outlier is named.
 * @param {import("./api.js").Rows} answer
 */
export function seriesOf({columns, rows, behind}) {
    const groups = columns.filter(({role}) => role === "group");
    const functions = columns.filter(
        ({name, role}) => role === "result" && rows.some(row => !Number.isNaN(asNumber(row[name]))),
    );
    /** @type {(row: import("./api.js").Row, name: string) => number} */
    const size = (row, name) => Math.abs(asNumber(row[name])) || 0;
    const tops = functions.map(({name}) => Math.max(...rows.map(row => size(row, name))) || 1);
    /** @type {Interval[]} */
    const intervals = [];
    /** @type {Map<string, Series>} */
    const all = new Map();
    rows.forEach((row, place) => {
        if (!place || row.time !== rows[place - 1].time) {
            const {since = "", until = ""} = behind[place];
            intervals.push({since: Date.parse(since), until: Date.parse(until)});
        }
        const group = groups.map(({name}) => row[name]);
        const key = JSON.stringify(group);
        const series = all.get(key) || {group, rows: new Map(), peak: 0};
        all.set(key, series);
        series.rows.set(intervals.length - 1, place);
        const heights = functions.map(({name}, i) => size(row, name) / tops[i]);
        series.peak = Math.max(series.peak, ...heights);
    });
    const series = Array.from(all.values()).sort((a, b) => b.peak - a.peak);
    return {groups, functions, intervals, series};
}

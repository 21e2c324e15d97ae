// Round lengths of time, and the axis under a histogram or a chart.

import {shape} from "./dom.js";
import {DAY, HOUR, MINUTE, SECOND, clock, day, zoneOffset} from "./format.js";

const UNITS = [
    {name: "ms", length: 1, round: [1, 10, 100]},
    {name: "s", length: SECOND, round: [1, 5, 15, 30]},
    {name: "m", length: MINUTE, round: [1, 2, 5, 10, 30]},
    {name: "h", length: HOUR, round: [1, 3, 6, 12]},
    {name: "d", length: DAY, round: [1, 2, 7, 30, 90, 365]},
];
const STEPS = UNITS.flatMap(({length, round}) => round.map(times => times * length));
const TICK_SPACING = 84;
const POINTS_IN_A_CHART = 90;

/** @param {number} fraction */
export const percent = fraction => `${(fraction * 100).toFixed(3)}%`;

/**
 * A length of time as a query writes it.
 * @param {number} length
 */
export function lengthWord(length) {
    const unit = UNITS.filter(each => length % each.length === 0).pop() || UNITS[0];
    return `${length / unit.length}${unit.name}`;
}

/**
 * What to write after `every` for a chart of the range.
 * @param {{since?: unknown, until?: unknown}} range
 */
export function intervalFor({since, until}) {
    const length = Date.parse(`${until}`) - Date.parse(`${since}`) || HOUR;
    return lengthWord(STEPS.find(step => step >= length / POINTS_IN_A_CHART) || 365 * DAY);
}

/**
 * It spans the whole width of the picture that it is put in.
 * @param {{start: number, length: number}} range
 * @param {number} width of the picture, in pixels
 * @param {number} y
 */
export function timeAxis({start, length}, width, y) {
    const room = (length * TICK_SPACING) / Math.max(width, TICK_SPACING);
    const step = STEPS.find(tick => tick >= room) || room;
    const drawn = [shape("line", {class: "axis", x2: "100%", y1: y, y2: y})];
    // Ticks fall on round times of the local clock.
    const first = Math.ceil((start + zoneOffset(start)) / step) * step;
    for (let local = first; local - zoneOffset(local) < start + length; local += step) {
        const time = local - zoneOffset(local - zoneOffset(local));
        if (time - start < room / 4 || start + length - time < room / 4) continue;
        const x = percent((time - start) / length);
        drawn.push(
            shape("line", {class: "axis", x1: x, x2: x, y1: y, y2: y + 4}),
            shape(
                "text",
                {x, y: y + 16, "text-anchor": "middle"},
                local % DAY ? clock(time, step) : day(time),
            ),
        );
    }
    return drawn;
}

// Draws lines of values over time, with both axes.

import {shape} from "./dom.js";
import {shortQuantity} from "./row_values.js";
import {timeAxis} from "./time_axis.js";

/**
 * @typedef {import("./series.js").Interval} Interval
 * @typedef {{colour: string, values: Map<number, number>}} Line by the place of the interval
 */

/** In pixels, for the labels above and below the lines. */
const TOP = 8;
const BOTTOM = 22;

/**
 * Round values from zero or below to the greatest or above.
 * @param {number[]} values
 * @param {string} [unit]
 */
function ticksFor(values, unit) {
    const [least, greatest] = [Math.min(0, ...values), Math.max(0, ...values)];
    const rough = Math.max((greatest - least || 1) / 4, values.every(Number.isInteger) ? 1 : 0);
    const size = unit === "bytes" ? 1024 ** Math.floor(Math.log2(Math.max(rough, 1)) / 10) : 1;
    const power = size * 10 ** Math.floor(Math.log10(rough / size));
    const step = power * ([1, 2, 5].find(times => times * power >= rough) || 10);
    const first = Math.floor(least / step);
    const length = Math.max(2, Math.ceil(greatest / step) - first + 1);
    return Array.from({length}, (_, i) => (first + i) * step);
}

/**
 * Gives where an interval's point and a value lie in the picture.
 * @param {SVGElement} picture
 * @param {Line[]} lines
 * @param {Interval[]} intervals
 * @param {boolean[]} arePartial for each interval
 * @param {string} [unit]
 */
export function plot(picture, lines, intervals, arePartial, unit) {
    const {clientWidth: width, clientHeight: height} = picture;
    const start = intervals[0].since;
    const length = Math.max(1, intervals[intervals.length - 1].until - start);
    const ticks = ticksFor(
        lines.flatMap(line => Array.from(line.values.values())),
        unit,
    );
    const base = height - BOTTOM;
    /** @param {number} time */
    const xAt = time => ((time - start) / length) * width;
    /** @param {number} i */
    const x = i => xAt((intervals[i].since + intervals[i].until) / 2);
    /** @param {number} value */
    const y = value =>
        base - ((value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (base - TOP);

    /** @param {Line} line */
    function draw({colour, values}) {
        /** @param {number} i */
        const followsOn = i =>
            values.has(i) && values.has(i - 1) && intervals[i - 1].until >= intervals[i].since;
        let [joined, alone] = ["", ""];
        // A line breaks where it has no value, and a value with no neighbour is a dot.
        for (const [i, value] of values) {
            const point = `${x(i).toFixed(1)} ${y(value).toFixed(1)}`;
            if (followsOn(i)) joined += `L${point}`;
            else if (followsOn(i + 1)) joined += `M${point}`;
            else alone += `M${point}h0`;
        }
        const paths = [shape("path", {d: joined}), shape("path", {class: "dots", d: alone})];
        return shape("g", {class: `series ${colour}`}, ...paths);
    }

    picture.replaceChildren(
        ...intervals
            .filter((_, i) => arePartial[i])
            .map(({since, until}) =>
                shape("rect", {
                    class: "uncounted",
                    x: xAt(since),
                    width: xAt(until) - xAt(since),
                    height: base,
                }),
            ),
        ...ticks.flatMap(tick => [
            shape("line", {class: "grid", x2: "100%", y1: y(tick), y2: y(tick)}),
            shape("text", {x: -8, y: y(tick) + 4, "text-anchor": "end"}, shortQuantity(tick, unit)),
        ]),
        ...timeAxis({start, length}, width, base),
        ...lines.map(draw).reverse(),
    );
    return {x, y, base};
}

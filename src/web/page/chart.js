// The rows of `every` as a chart with a legend. A point opens the records behind it.

import {button, element, shape} from "./dom.js";
import {SECOND, counted, period} from "./format.js";
import {plot} from "./plot.js";
import {go} from "./query.js";
import {asNumber, valueIn} from "./row_values.js";
import {seriesOf} from "./series.js";
import {safeText} from "./text.js";
import {lengthWord} from "./time_axis.js";

/**
 * @typedef {import("./api.js").Column} Column
 * @typedef {{label: () => Node, rows: Map<number, number>, column: Column}} Source
 * @typedef {import("./plot.js").Line & Source} Line
 * @typedef {{line: Line, at: number}} Point `at` is the place of the interval
 */

/** No more colours can be told apart. Further groups are grey, and named when pointed at. */
const COLOURS = 8;
const MOST_GROUPS = 200;

/**
 * @template T
 * @param {T[]} things
 * @param {(thing: T) => number} distance
 * @returns {T | undefined}
 */
function nearest(things, distance) {
    const distances = things.map(distance);
    return things[distances.indexOf(Math.min(...distances))];
}

/**
 * One picture with its own scale.
 * @param {import("./api.js").Rows} answer
 * @param {Line[]} lines
 * @param {import("./series.js").Interval[]} intervals
 */
function panel({rows, behind, every, more}, lines, intervals) {
    const width = (every?.width || 0) * SECOND;
    const arePartial = intervals.map(({since, until}, i) => {
        // The range may cut either end short, and the limit on rows may take groups from the first.
        const isShort = (!i || i === intervals.length - 1) && until - since < 0.9 * width;
        return isShort || (!i && more > 0) || (since <= Date.now() && Date.now() < until);
    });
    const columns = Array.from(new Set(lines.map(line => line.column)));
    const {unit} = columns[0];
    const title = columns.map(({name}) => name).join(", ");
    const scaleName = `${unit ? `${unit}, ` : ""}every ${lengthWord(width)}`;
    const reading = element("span", "reading");
    reading.setAttribute("role", "status");
    const picture = shape("svg", {
        tabindex: 0,
        role: "application",
        "aria-label": "Chart. Arrows move between points, and Enter opens a point's records.",
    });
    const points = lines.flatMap(line => Array.from(line.values.keys(), at => ({line, at})));
    const cursor = shape("g", {});
    /** @type {ReturnType<typeof plot>} */
    let scale;
    /** @type {Point | undefined} */
    let chosen;
    /** @param {Point} point */
    const rowOf = ({line, at}) => Number(line.rows.get(at));
    /** @param {Point} point */
    const heightOf = ({line, at}) => scale.y(Number(line.values.get(at)));

    /** @param {Point} [point] */
    function choose(point) {
        chosen = point;
        cursor.replaceChildren();
        reading.replaceChildren();
        if (!point) return;
        const {line, at} = point;
        const x = scale.x(at);
        cursor.append(
            shape("line", {class: "axis", x1: x, x2: x, y2: scale.base}),
            shape("circle", {class: line.colour, cx: x, cy: heightOf(point), r: 4.5}),
        );
        const when = period(intervals[at].since, intervals[at].until, width);
        reading.append(
            element("span", `swatch ${line.colour}`, line.label()),
            element("b", "", valueIn(rows[rowOf(point)][line.column.name], line.column)),
            element("span", "muted", when, arePartial[at] ? " (partial)" : ""),
        );
    }

    /** @param {MouseEvent} event */
    function pointUnder({clientX, clientY}) {
        const {left, top} = picture.getBoundingClientRect();
        const at = nearest(points, point => Math.abs(scale.x(point.at) + left - clientX))?.at;
        const stack = points.filter(point => point.at === at);
        return nearest(stack, point => Math.abs(heightOf(point) + top - clientY));
    }

    const open = () => chosen && go(behind[rowOf(chosen)]);
    picture.addEventListener("pointermove", event => {
        if (event.pointerType !== "touch") choose(pointUnder(event));
    });
    picture.addEventListener("pointerleave", event => event.pointerType !== "touch" && choose());
    picture.addEventListener("blur", () => choose());
    // A finger cannot hover, so its first tap reads a point out, and the second opens it.
    picture.addEventListener("click", event => {
        const point = pointUnder(event);
        if (point === chosen) open();
        else choose(point);
    });
    picture.addEventListener("keydown", event => {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        const along = points.filter(point => point.line === (chosen || points[0])?.line);
        const from = chosen || along[along.length - 1];
        const stack = points.filter(point => point.at === from?.at);
        stack.sort((a, b) => heightOf(a) - heightOf(b));
        /** @type {(list: Point[], by: number) => Point} */
        const step = (list, by) => (chosen && list[list.indexOf(chosen) + by]) || from;
        /** @type {Record<string, Point>} */
        const moves = {
            ArrowLeft: step(along, -1),
            ArrowRight: step(along, 1),
            ArrowUp: step(stack, -1),
            ArrowDown: step(stack, 1),
            Home: along[0],
            End: along[along.length - 1],
        };
        if (event.key in moves) {
            event.preventDefault();
            choose(moves[event.key]);
        } else if (event.key === "Enter") {
            open();
        }
    });
    const frame = element("div", "picture", picture);
    new ResizeObserver(() => {
        // It is also told when the chart is hidden or replaced.
        if (!picture.clientHeight) return;
        scale = plot(picture, lines, intervals, arePartial, unit);
        picture.append(cursor);
        choose(chosen);
    }).observe(frame);

    const caption = [element("b", "", safeText(title)), element("span", "muted", scaleName)];
    if (arePartial.includes(true))
        caption.push(element("span", "partial", "Shaded intervals are partial"));
    return element("figure", "", element("figcaption", "", ...caption, reading), frame);
}

/**
 * With no groups, functions of one field share a picture, as its percentiles do.
 * @param {Column} column
 */
const scaleOf = ({name}) => name.replace(/^(avg|min|max|p[\d.]+)\(/i, "(");

/**
 * Gives nothing if no function has a number.
 * @param {import("./api.js").Rows} answer
 */
export function chart(answer) {
    const {groups, functions, intervals, series} = seriesOf(answer);
    if (!functions.length) return [];
    /** @type {Line[]} */
    const lines = functions.flatMap((column, f) =>
        series.slice(0, MOST_GROUPS).map(({group, rows}, g) => {
            const values = new Map();
            for (const [at, place] of rows) {
                const value = asNumber(answer.rows[place][column.name]);
                if (!Number.isNaN(value)) values.set(at, value);
            }
            const names = () => groups.flatMap((by, i) => [i ? ", " : "", valueIn(group[i], by)]);
            const label = () =>
                groups.length ? element("span", "", ...names()) : safeText(column.name);
            const colour = g < COLOURS ? `colour${groups.length ? g : f % COLOURS}` : "grey";
            return {column, rows, values, label, colour};
        }),
    );
    /** @param {Line} line */
    const pictureOf = ({column}) => (groups.length ? column.name : scaleOf(column));
    const panels = element("div", "panels");
    const legend = element("p", "chart-legend");

    /** @param {string} only a colour, or "" for all */
    function draw(only) {
        const shown = lines.filter(line => !only || line.colour === only);
        panels.replaceChildren(
            ...Array.from(new Set(shown.map(pictureOf)), name =>
                panel(
                    answer,
                    shown.filter(line => pictureOf(line) === name),
                    intervals,
                ),
            ),
        );
        for (const key of legend.querySelectorAll("button"))
            key.setAttribute("aria-pressed", `${key.value === only}`);
    }

    const others = counted(Math.min(series.length, MOST_GROUPS) - COLOURS, "other");
    for (const {colour, label} of lines.slice(0, groups.length ? series.length : COLOURS)) {
        const key = button(`plain swatch ${colour}`, colour === "grey" ? others : label(), () =>
            draw(key.getAttribute("aria-pressed") === "true" ? "" : colour),
        );
        key.value = colour;
        key.title = "Show only this, or all again";
        legend.append(key);
        if (colour === "grey") break;
    }
    if (series.length > MOST_GROUPS) {
        const rest = counted(series.length - MOST_GROUPS, "lower group");
        legend.append(element("span", "partial", `Only in the table: ${rest}`));
    }
    draw("");
    return [element("div", "chart", panels, legend)];
}

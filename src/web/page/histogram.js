// Records over time by severity. The legend reads out the bars under the pointer or the keyboard.

import {button, element, find, refill, shape} from "./dom.js";
import {SECOND, count, counted, duration, period, shortCount, sum} from "./format.js";
import {goToPeriod} from "./query.js";
import {narrow} from "./terms.js";
import {percent, timeAxis} from "./time_axis.js";

/**
 * @typedef {import("./api.js").Summary} Summary
 * @typedef {{anchor: number, head: number}} Choice bucket numbers, in either order
 */

/** From the bottom of a bar up. `from` and `to` are places in a bucket. */
const BANDS = [
    {name: "crit", label: "crit+", term: "severity >= crit", from: 0, to: 3},
    ...["err", "warning", "notice", "info", "debug"].map((name, i) => ({
        name,
        label: name,
        term: `severity = ${name}`,
        from: i + 3,
        to: i + 4,
    })),
];

// In pixels. The thinnest band keeps one error visible among a million other records.
const BASELINE = 80;
const TALLEST = 66;
const THINNEST = 2;
const BAR_SPACING = 9;

const chart = find("histogram", SVGSVGElement);
const selection = find("selection", SVGRectElement);

/** @type {Summary | null} */
let summary = null;
/** @type {Summary | null} what arrived during a drag, and waits for its end */
let postponed = null;
/** @type {Choice | null} */
let chosen = null;
let isDragging = false;

/** @param {Summary} shown */
function scaleOf({histogram}) {
    const width = histogram.width * SECOND;
    const start = Date.parse(histogram.start);
    return {start, width, length: width * histogram.buckets.length};
}

/** @param {import("./api.js").Histogram} histogram */
function drawBars({buckets, width}) {
    const peak = Math.max(1, ...buckets.map(sum));
    const bars = buckets.flatMap((bucket, i) => {
        let y = BASELINE;
        return BANDS.flatMap(band => {
            const records = sum(bucket.slice(band.from, band.to));
            if (!records) return [];
            const height = Math.max(THINNEST, (records / peak) * TALLEST);
            y -= height;
            return shape("rect", {
                class: `bar ${band.name}`,
                y,
                height,
                x: percent((i + 0.08) / buckets.length),
                width: percent(0.84 / buckets.length),
            });
        });
    });
    const y = BASELINE - TALLEST;
    return bars.length
        ? [
              shape("line", {class: "grid", x2: "100%", y1: y, y2: y}),
              shape("text", {y: y - 4}, `${shortCount(peak)} in ${duration(width * SECOND)}`),
              ...bars,
          ]
        : [];
}

/** @param {Summary} shown */
const drawAxis = shown => timeAxis(scaleOf(shown), chart.clientWidth, BASELINE);

/** @param {Summary} shown */
function drawUncounted(shown) {
    if (!shown.partial) return [];
    const {start, length} = scaleOf(shown);
    const part = (Date.parse(shown.covers_from || shown.until) - start) / length;
    return [
        shape("rect", {class: "uncounted", height: BASELINE, width: percent(Math.max(0, part))}),
    ];
}

/**
 * The chosen buckets, or else all.
 * @param {Summary} shown
 */
function chosenPart(shown) {
    const {start, width} = scaleOf(shown);
    const {buckets} = shown.histogram;
    const first = chosen ? Math.min(chosen.anchor, chosen.head) : 0;
    const end = chosen ? Math.max(chosen.anchor, chosen.head) + 1 : buckets.length;
    return {
        first,
        width,
        buckets: buckets.slice(first, end),
        since: Math.max(start + first * width, Date.parse(shown.since)),
        until: Math.min(start + end * width, Date.parse(shown.until) + 1),
    };
}

function readOut() {
    if (!summary) return;
    const {first, width, buckets, since, until} = chosenPart(summary);
    const all = summary.histogram.buckets.length || 1;
    selection.setAttribute("x", percent(first / all));
    selection.setAttribute("width", percent(chosen ? buckets.length / all : 0));

    const total = (summary.partial ? "At least " : "") + counted(sum(buckets.map(sum)), "record");
    const when = period(since, until, width);
    find("total", HTMLElement).textContent = total;
    find("period", HTMLElement).textContent = when;
    chart.setAttribute("aria-valuemax", `${all - 1}`);
    chart.setAttribute("aria-valuenow", `${chosen ? chosen.head : 0}`);
    chart.setAttribute("aria-valuetext", `${total}, ${when}`);

    refill(
        find("legend", HTMLElement),
        BANDS.flatMap(band => {
            const records = sum(buckets.flatMap(bucket => bucket.slice(band.from, band.to)));
            const label = element("span", "", `${band.label} `, element("b", "", count(records)));
            return records ? button(`plain ${band.name}`, label, () => narrow(band.term)) : [];
        }),
    );
}

/** @param {Choice | null} buckets */
function choose(buckets) {
    chosen = buckets;
    readOut();
}

function zoomIn() {
    if (!summary || !chosen) return;
    const {since, until} = chosenPart(summary);
    chosen = null;
    goToPeriod(since, Math.max(until, since + 1));
}

/** Triples the range, and does not go into the future. */
export function zoomOut() {
    if (!summary) return;
    const [since, until] = [Date.parse(summary.since), Date.parse(summary.until)];
    const length = Math.max(until - since, SECOND);
    goToPeriod(Math.max(0, since - length), Math.max(until, Math.min(until + length, Date.now())));
}

/** How many bars fit. */
export const barCount = () =>
    Math.min(200, Math.max(30, Math.floor(chart.clientWidth / BAR_SPACING)));

/** @param {Summary | null} shown */
export function showHistogram(shown) {
    postponed = isDragging ? shown : null;
    if (postponed) return;
    if (!shown || !summary || shown.histogram.buckets.length !== summary.histogram.buckets.length)
        chosen = null;
    summary = shown;
    find("bars", SVGGElement).replaceChildren(
        ...(shown && shown.histogram.buckets.length
            ? [...drawUncounted(shown), ...drawBars(shown.histogram), ...drawAxis(shown)]
            : []),
    );
    readOut();
}

/** @param {number} bucket */
function nearestBucket(bucket) {
    return Math.max(0, Math.min(bucket, summary ? summary.histogram.buckets.length - 1 : 0));
}

/** @param {PointerEvent} event */
function followPointer(event) {
    if (!summary) return;
    const box = chart.getBoundingClientRect();
    const part = (event.clientX - box.left) / box.width;
    const head = nearestBucket(Math.floor(part * summary.histogram.buckets.length));
    choose({anchor: isDragging && chosen ? chosen.anchor : head, head});
}

function forgetChoice() {
    isDragging = false;
    choose(null);
    if (postponed) showHistogram(postponed);
}

chart.addEventListener("pointerdown", event => {
    if (event.button !== 0) return;
    followPointer(event);
    isDragging = true;
    chart.setPointerCapture(event.pointerId);
});
chart.addEventListener("pointermove", followPointer);
chart.addEventListener("pointerup", () => {
    if (isDragging) zoomIn();
    forgetChoice();
});
for (const type of ["pointerleave", "pointercancel", "blur"])
    chart.addEventListener(type, forgetChoice);

chart.addEventListener("keydown", event => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const at = chosen ? chosen.head : Infinity;
    /** @type {Record<string, number>} */
    const moves = {ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity};
    if (event.key in moves) {
        const head = nearestBucket(moves[event.key]);
        choose({anchor: event.shiftKey && chosen ? chosen.anchor : head, head});
        event.preventDefault();
    } else if (event.key === "Enter") {
        zoomIn();
    } else if (event.key === "Escape") {
        forgetChoice();
    }
});

find("zoom-out", HTMLElement).addEventListener("click", zoomOut);
addEventListener("resize", () => showHistogram(summary));

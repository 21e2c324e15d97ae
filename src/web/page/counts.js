// Fetches the counts behind the histogram and the top values. A long count shows as it grows.

import {showTabs} from "./answer_tabs.js";
import {asApiError, ask} from "./api.js";
import {button, find} from "./dom.js";
import {clearFields, dimFields, showFields} from "./field_list.js";
import {clock, day, undecidedNote} from "./format.js";
import {barCount, showHistogram} from "./histogram.js";
import {showNotes} from "./notes.js";
import {showEnds} from "./range_picker.js";
import {intervalFor} from "./time_axis.js";
import {showTopValues} from "./top_values.js";

/**
 * @typedef {import("./api.js").Parameters} Parameters
 * @typedef {import("./api.js").Summary} Summary
 * @typedef {import("./api.js").Top} Top
 */

/** Counting costs the server its cores, so after this many steps it waits to be asked. */
const STEPS = 8;
const STEP_TIME = "1s";
/** The first step is short, so that there is soon something to see. */
const FIRST_STEP_TIME = "400ms";
/** Far more than are shown, since a value may be common in one step and rare in another. */
const TOP_VALUES = 200;

const view = find("records-view", HTMLElement);
const coverage = find("coverage", HTMLElement);

/** @type {Parameters} Live mode counts again and again, and only the latest count is shown. */
let latest = {};

/** Whether nothing of this query has been shown yet. */
const isNewQuery = () => view.classList.contains("counting");

/**
 * @param {Top} newer
 * @param {Top} older
 * @returns {Top}
 */
function addTop(newer, older) {
    const counts = new Map();
    for (const {value, count} of [...newer.values, ...older.values])
        counts.set(value, (counts.get(value) || 0) + count);
    /** @type {(top: Top, value: string) => boolean} */
    const mayLack = (top, value) => {
        const listed = top.values.find(each => each.value === value);
        return listed ? Boolean(listed.isLeast) : top.others > 0;
    };
    const values = Array.from(counts, ([value, count]) => ({
        value,
        count,
        isLeast: mayLack(newer, value) || mayLack(older, value),
    }));
    return {values: values.sort((a, b) => b.count - a.count), others: newer.others + older.others};
}

/**
 * @param {Summary} newer
 * @param {Summary} older
 * @returns {Summary}
 */
function add(newer, older) {
    const buckets = older.histogram.buckets.map((bucket, i) =>
        bucket.map((count, severity) => count + newer.histogram.buckets[i][severity]),
    );
    return {
        ...older,
        total: newer.total + older.total,
        undecided: (newer.undecided || 0) + (older.undecided || 0),
        histogram: {...older.histogram, buckets},
        top: {
            host: addTop(newer.top.host, older.top.host),
            app: addTop(newer.top.app, older.top.app),
        },
    };
}

/** @param {Summary | null} summary */
function show(summary) {
    view.classList.remove("counting");
    showHistogram(summary);
    showTopValues(summary, intervalFor(summary || {}));
    showTabs(intervalFor(summary || {}));
    if (summary) showEnds(Date.parse(summary.since), Date.parse(summary.until));
}

/**
 * The buckets must stay the same, and an end that was open must stay open.
 * @param {Parameters} request
 * @param {Summary} counted
 * @returns {Parameters}
 */
const restOf = (request, counted) => ({
    since: request.since && counted.since,
    until: request.until && counted.until,
    start: counted.since,
    end: counted.until,
    before: counted.next,
});

/**
 * @param {Parameters} request
 * @param {Summary | null} counted what earlier steps found
 * @param {AbortSignal} signal
 */
async function countOn(request, counted, signal) {
    for (let step = 0; step < STEPS; step++) {
        const rest = counted ? restOf(request, counted) : {};
        if (isNewQuery()) rest.timeout = FIRST_STEP_TIME;
        /** @type {Summary} */
        const found = await ask("summary", {...request, ...rest}, signal);
        if (request !== latest) return;
        // The fields come last, so that they hold up neither the list nor the histogram.
        if (!counted) showFields({...request, buckets: 0, limit: 0}, intervalFor(found), signal);
        counted = counted ? add(counted, found) : found;
        show(counted);
        showNotes(found.notes);
        const note = counted.undecided ? undecidedNote(counted.undecided) : "";
        coverage.replaceChildren(counted.partial ? "Counting…" : note);
        if (!counted.partial) return;
    }
    const reached = Date.parse((counted && (counted.covers_from || counted.until)) || "");
    coverage.replaceChildren(
        `Counted back to ${day(reached)}, ${clock(reached)}. `,
        button("plain", "Count on", () => {
            // A second click would start a second count, and the slower one would be shown.
            coverage.replaceChildren("Counting…");
            countOrExplain(request, counted, signal);
        }),
    );
}

/**
 * @param {Parameters} request
 * @param {Summary | null} counted
 * @param {AbortSignal} signal
 */
async function countOrExplain(request, counted, signal) {
    try {
        await countOn(request, counted, signal);
    } catch (caught) {
        const error = asApiError(caught);
        if (!signal.aborted && request === latest) clearCounts(`Not counted: ${error.message}`);
    }
}

/** @param {string} reason */
export function clearCounts(reason) {
    show(null);
    clearFields();
    for (const id of ["total", "period", "legend"]) find(id, HTMLElement).replaceChildren();
    coverage.replaceChildren(reason);
}

/**
 * @param {Parameters} parameters
 * @param {AbortSignal} signal
 */
export function showCounts(parameters, signal) {
    latest = {...parameters, buckets: barCount(), limit: TOP_VALUES, timeout: STEP_TIME};
    if (isNewQuery()) {
        showTabs(intervalFor(parameters));
        dimFields();
    }
    return countOrExplain(latest, null, signal);
}

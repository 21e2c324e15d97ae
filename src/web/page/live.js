// Puts records at the top of the list as they arrive: once a frame, and only so many.

import {apiUrl, asApiError, ask, parseRecords} from "./api.js";
import {element, find} from "./dom.js";
import {clock, counted, shortCount, sum, undecidedNote} from "./format.js";
import {showNotes} from "./notes.js";
import {parametersOf} from "./query.js";
import {divider, endList, list, listEnd, recordRow, scroller, startList} from "./record_list.js";

/**
 * A record, a number of records left out, or a note.
 * @typedef {import("./api.js").LogRecord | number | string} Arrival
 */

const MOST_ROWS = 500;
/** At 60 frames a second this keeps up with the stream, and no frame takes long. */
const ROWS_PER_FRAME = 20;
const EARLIER_RECORDS = 50;
const RETRY_MS = 2000;
/** Scrolling further than this many pixels is reading, so it pauses. */
const SCROLL_SLACK = 40;

const pauseButton = find("pause", HTMLButtonElement);

/** @type {Arrival[]} not yet shown, oldest first */
let waiting = [];
/** How many records were dropped from the front of `waiting`. */
let pushedOut = 0;
let isPaused = false;
let frame = 0;

/** @param {Arrival} arrival */
const recordsIn = arrival =>
    typeof arrival === "number" ? arrival : Number(typeof arrival === "object");

/** @param {Arrival} arrival */
function rowFor(arrival) {
    if (typeof arrival === "object") return recordRow(arrival);
    return divider(
        typeof arrival === "string"
            ? arrival
            : `${counted(arrival, "record")} not shown; narrow the filter, or search`,
    );
}

function draw() {
    frame = 0;
    const unseen = pushedOut + sum(waiting.map(recordsIn));
    const resume = unseen ? `Resume (${shortCount(unseen)} new)` : "Resume";
    pauseButton.textContent = isPaused ? resume : "Pause";
    if (isPaused || !waiting.length) return;

    if (unseen) listEnd.replaceChildren();
    const batch = [...(pushedOut ? [pushedOut] : []), ...waiting.splice(0, ROWS_PER_FRAME)];
    pushedOut = 0;
    list.prepend(...batch.reverse().map(rowFor));
    for (const row of Array.from(list.children).slice(MOST_ROWS)) row.remove();
    if (waiting.length) drawSoon();
}

function drawSoon() {
    frame = frame || requestAnimationFrame(draw);
}

/**
 * A hidden tab gets no frames, so the limit is kept here too.
 * @param {Arrival} arrival
 */
function take(arrival) {
    if (waiting.push(arrival) >= MOST_ROWS) pushedOut += recordsIn(waiting.shift() || 0);
    drawSoon();
}

/** @param {boolean} paused */
function setPaused(paused) {
    isPaused = paused;
    pauseButton.classList.toggle("primary", paused);
    if (!paused) {
        scroller.scrollTop = 0;
        scrollTo(0, 0);
    }
    drawSoon();
}

export const isLivePaused = () => isPaused;

/**
 * @param {string} filter
 * @param {AbortSignal} signal
 * @param {boolean} isFirstTry
 */
function connect(filter, signal, isFirstTry) {
    if (signal.aborted) return;
    const stream = new EventSource(apiUrl("live", {filter}));
    const close = () => stream.close();
    let wasOpen = false;
    signal.addEventListener("abort", close);
    stream.addEventListener("open", () => {
        wasOpen = true;
        take(`Live since ${clock(Date.now())}`);
    });
    stream.addEventListener("message", event => take(parseRecords(event.data)));
    stream.addEventListener("missed", event =>
        take(JSON.parse(/** @type {MessageEvent} */ (event).data).missed),
    );
    stream.addEventListener("undecided", event =>
        take(undecidedNote(JSON.parse(/** @type {MessageEvent} */ (event).data).undecided)),
    );
    // The browser would retry by itself, but not after a refusal.
    stream.addEventListener("error", () => {
        close();
        signal.removeEventListener("abort", close);
        if (wasOpen || isFirstTry) take(`No connection since ${clock(Date.now())}; trying again`);
        setTimeout(() => connect(filter, signal, false), RETRY_MS);
    });
}

/**
 * Shows the last few stored records, if there are any, and then new ones until the signal aborts.
 * @param {import("./query.js").Query} query
 * @param {AbortSignal} signal
 */
export async function follow(query, signal) {
    const request = {...parametersOf(query), limit: EARLIER_RECORDS, timeout: "300ms"};
    const stored = await ask("records", request, signal).catch(asApiError);
    if (signal.aborted) return;
    const {records = [], undecided = 0, notes} = stored;
    showNotes(notes);
    startList(...records.map(recordRow));
    if (undecided) list.append(divider(undecidedNote(undecided)));
    if (records.length) listEnd.replaceChildren();
    else endList("Waiting for records", element("p", "", "They appear here as they arrive."));

    waiting = [];
    pushedOut = 0;
    setPaused(false);
    pauseButton.hidden = false;
    signal.addEventListener("abort", () => {
        pauseButton.hidden = true;
        waiting = [];
    });
    connect(query.filter, signal, true);
}

pauseButton.addEventListener("click", () => setPaused(!isPaused));

// What is being read must hold still.
for (const type of ["focusin", "mousedown"]) list.addEventListener(type, () => setPaused(true));
addEventListener(
    "scroll",
    () => {
        if (scroller.scrollTop > SCROLL_SLACK || list.getBoundingClientRect().top < -SCROLL_SLACK)
            setPaused(true);
    },
    {capture: true, passive: true},
);

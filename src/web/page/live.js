// Puts records at the top of the list as they arrive: once a frame, and only so many. Each one is
// in the list, waits for it, or is counted in the mark above it.

import {asApiError, ask} from "./api.js";
import {element, find} from "./dom.js";
import {clock, shortCount, sum, undecidedNote} from "./format.js";
import {NO_GAP, describeGap, gapOf, joinGaps, showMarks} from "./gaps.js";
import {listen} from "./live_stream.js";
import {showNotes} from "./notes.js";
import {parametersOf} from "./query.js";
import {divider, endList, list, listEnd, recordRow, scroller, startList} from "./record_list.js";

/**
 * @typedef {import("./api.js").LogRecord} LogRecord
 * @typedef {import("./gaps.js").Gap} Gap
 * @typedef {{record?: LogRecord, gap?: Gap, note?: string}} Arrival one of the three
 */

const MOST_ROWS = 500;
/** At 60 frames a second this keeps up with the stream, and no frame takes long. */
const ROWS_PER_FRAME = 20;
const EARLIER_RECORDS = 50;
/** Scrolling further than this many pixels is reading, so it pauses. */
const SCROLL_SLACK = 40;

const pauseButton = find("pause", HTMLButtonElement);
const marks = find("marks", HTMLElement);

const freshState = () => ({
    /** @type {Arrival[]} not yet shown, oldest first */
    waiting: [],
    /** What was dropped from the front of `waiting`. */
    pushedOut: NO_GAP,
    /** All that never came into the list, or has left it. */
    missing: NO_GAP,
    undecided: 0,
    /** When the connection was lost, or 0. */
    lostAt: 0,
});

let state = freshState();
let isPaused = false;
let frame = 0;
/** @type {WeakMap<Element, LogRecord>} */
const recordIn = new WeakMap();

/** @param {Arrival} arrival */
const leftBy = ({record, gap}) => (record ? gapOf(record) : gap || NO_GAP);

/** @param {Arrival} arrival */
function rowFor({record, gap, note = ""}) {
    if (!record) return divider(gap ? describeGap(gap) : note);
    const row = recordRow(record);
    recordIn.set(row, record);
    return row;
}

function addRows() {
    const batch = state.waiting.splice(0, ROWS_PER_FRAME);
    if (state.pushedOut.most) batch.unshift({gap: state.pushedOut});
    state.pushedOut = NO_GAP;
    if (batch.some(({note}) => !note)) listEnd.replaceChildren();
    list.prepend(...batch.reverse().map(rowFor));
    const dropped = Array.from(list.children).slice(MOST_ROWS);
    state.missing = [
        ...batch.map(({gap}) => gap || NO_GAP),
        ...dropped.map(row => leftBy({record: recordIn.get(row)})),
    ].reduce(joinGaps, state.missing);
    for (const row of dropped) row.remove();
    if (state.waiting.length) drawSoon();
}

function draw() {
    frame = 0;
    if (pauseButton.hidden) return;
    // A link that is replaced between the press and the release would take no click.
    if (marks.matches(":active")) drawSoon();
    else if (!isPaused) addRows();

    const {waiting, pushedOut, missing, undecided, lostAt} = state;
    const unseen = pushedOut.least + sum(waiting.map(arrival => leftBy(arrival).least));
    const resume = unseen ? `Resume (${shortCount(unseen)} new)` : "Resume";
    pauseButton.textContent = isPaused ? resume : "Pause";
    const lines = [
        lostAt && `No connection since ${clock(lostAt)}; the list will catch up when it is back`,
        missing.most && describeGap(missing),
        undecided && undecidedNote(undecided),
    ];
    showMarks(...lines.flatMap(line => (line ? [element("p", "", line)] : [])));
}

function drawSoon() {
    frame = frame || requestAnimationFrame(draw);
}

/**
 * A hidden tab gets no frames, so the limit is kept here too.
 * @param {Arrival} arrival
 */
function take(arrival) {
    if (state.waiting.push(arrival) >= MOST_ROWS)
        state.pushedOut = joinGaps(state.pushedOut, leftBy(state.waiting.shift() || {}));
    drawSoon();
}

/** @param {boolean} paused */
function setPaused(paused) {
    isPaused = paused;
    pauseButton.classList.toggle("primary", paused);
    if (!paused) {
        scroller.scrollTop = 0;
        // On a narrow screen the list's top comes into view, and not the page's.
        scrollBy(0, Math.min(0, scroller.getBoundingClientRect().top));
    }
    drawSoon();
}

export const isLivePaused = () => isPaused;

/**
 * Continues the list downwards with stored records, from the moment where the stream's begin.
 * @param {import("./query.js").Query} query
 * @param {string} until
 * @param {number} limit
 * @param {AbortSignal} signal
 */
async function addStored(query, until, limit, signal) {
    const request = {...parametersOf(query), by: "received", until, limit, timeout: "300ms"};
    const {records = [], undecided = 0, notes} = await ask("records", request, signal).catch(
        asApiError,
    );
    if (signal.aborted || state.missing.most) return;
    showNotes(notes);
    list.append(...records.map((/** @type {LogRecord} */ record) => rowFor({record})));
    if (records.length) listEnd.replaceChildren();
    state.undecided += undecided;
    drawSoon();
}

/**
 * Shows the last few records, and then new ones until the signal aborts.
 * @param {import("./query.js").Query} query
 * @param {AbortSignal} signal
 */
export function follow(query, signal) {
    state = freshState();
    startList();
    endList("Waiting for records", element("p", "", "They appear here as they arrive."));
    setPaused(false);
    pauseButton.hidden = false;
    signal.addEventListener("abort", () => (pauseButton.hidden = true));

    /** @type {import("./live_stream.js").Listener} */
    const listener = {
        record: record => take({record}),
        gap: gap => take({gap}),
        undecided(records) {
            state.undecided += records;
            drawSoon();
        },
        begin(now, earlier) {
            take({note: `Live since ${clock(Date.parse(now))}`});
            const wanted = EARLIER_RECORDS - earlier.length;
            if (wanted > 0) addStored(query, earlier.sort()[0] || now, wanted, signal);
        },
        connection(isConnected) {
            state.lostAt = isConnected ? 0 : state.lostAt || Date.now();
            drawSoon();
        },
    };
    listen(query.filter, EARLIER_RECORDS, listener, signal);
}

pauseButton.addEventListener("click", () => setPaused(!isPaused));

// What is being read must hold still.
for (const type of ["focusin", "mousedown"]) list.addEventListener(type, () => setPaused(true));
addEventListener(
    "scroll",
    () => {
        if (scroller.scrollTop - Math.min(0, scroller.getBoundingClientRect().top) > SCROLL_SLACK)
            setPaused(true);
    },
    {capture: true, passive: true},
);

// Shows the query in the URL, and turns what the controls say into a new one.

import "./alert_dialog.js";
import "./completion.js";
import {apiUrl, asApiError} from "./api.js";
import {showColumnHeads} from "./columns.js";
import {clearCounts, showCounts} from "./counts.js";
import {find, refill} from "./dom.js";
import {acceptFilter, checkFilter, filterBox} from "./filter_box.js";
import {zoneName} from "./format.js";
import {watchHealth} from "./health.js";
import {takeKey} from "./keys.js";
import {visit} from "./links.js";
import {follow, isLivePaused} from "./live.js";
import {clearNotes, expireLagNote, showNotes} from "./notes.js";
import {
    currentQuery,
    fixRange,
    go,
    linkTo,
    notesOfRange,
    parametersOf,
    releaseRange,
} from "./query.js";
import {chosenRange, editEnds, rangeMenu, showRange} from "./range_picker.js";
import {endList, list, startList} from "./record_list.js";
import {refitted} from "./refit.js";
import {sayFailure, search} from "./search.js";
import {showStatus} from "./status_view.js";
import {plainText} from "./text.js";

/** @typedef {import("./query.js").Query} Query */

/** Live mode counts again after this long, or ten times as long as the last count took. */
const RECOUNT_MS = 3000;
/** The types of sink that can be searched. */
const SOURCES = ["store", "sqlite", "postgresql"];

const form = find("query", HTMLFormElement);
const recordsView = find("records-view", HTMLElement);
const statusView = find("status-view", HTMLElement);
const sinkMenu = find("sink", HTMLSelectElement);
const clockMenu = find("by", HTMLSelectElement);
const TABS = [
    {view: "", tab: find("records-tab", HTMLAnchorElement)},
    {view: "status", tab: find("status-tab", HTMLAnchorElement)},
];

/** Aborted when the query changes, which ends all work for the old one. */
let current = new AbortController();
/** @type {import("./api.js").Status | null} */
let lastStatus = null;
/** @type {import("./api.js").Parameters} */
let lastSearch = {};
/** @type {Partial<Query> | null} what was submitted, while the server checks its filter */
let pending = null;

/** @param {Query} query */
function showControls(query) {
    statusView.hidden = query.view !== "status";
    recordsView.hidden = !statusView.hidden;
    for (const {view, tab} of TABS) {
        tab.href = linkTo({view});
        tab.setAttribute("aria-current", `${view === query.view && "page"}`);
    }
    document.title = `${query.filter && `${plainText(query.filter)} – `}logpond`;
    filterBox.value = query.filter;
    showRange(query);
    showColumnHeads();
    clockMenu.value = query.by === "received" ? query.by : "";
    find("time-name", HTMLElement).textContent = clockMenu.value ? "Received" : "Time";
    find("live", HTMLElement).setAttribute("aria-pressed", `${Boolean(query.live)}`);
    if (lastStatus) useStatus(lastStatus);
}

/**
 * What the user has typed while the server was asked stays in the box.
 * @param {string} typed what the box held before that
 * @param {() => void} change
 */
function keepingEdits(typed, change) {
    const {value, selectionStart, selectionEnd} = filterBox;
    change();
    if (value === typed) return;
    filterBox.value = value;
    filterBox.setSelectionRange(selectionStart, selectionEnd);
}

/**
 * @param {Query} query
 * @param {boolean} givesRows
 */
function showKindOfAnswer(query, givesRows) {
    recordsView.classList.toggle("rows", givesRows);
    const download = find("download", HTMLAnchorElement);
    download.href = apiUrl("download", {...parametersOf(query), format: givesRows ? "csv" : ""});
    download.title = givesRows ? "All rows, as CSV" : "All matching records, as JSON lines";
}

/**
 * The one that the server searches if none is named.
 * @param {import("./api.js").Sink[]} sources
 */
function defaultSink(sources) {
    const sink = sources.find(({type}) => type !== "postgresql") || sources[0];
    return sink ? sink.name : "";
}

/** @param {import("./api.js").Status} status */
function useStatus(status) {
    lastStatus = status;
    const sources = status.sinks.filter(sink => SOURCES.includes(sink.type || ""));
    const names = sources.map(sink => sink.name);
    recordsView.classList.toggle("no-database", !names.length);
    refill(
        sinkMenu,
        names.map(name => new Option(name, name)),
    );
    sinkMenu.value = currentQuery().sink || defaultSink(sources);
    sinkMenu.hidden = names.length < 2;
    if (!statusView.hidden) showStatus(status);
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
async function keepCounting(query, signal) {
    for (let isFirst = true; !signal.aborted; isFirst = false) {
        const start = performance.now();
        expireLagNote();
        if (isFirst || (!document.hidden && !isLivePaused()))
            await showCounts(parametersOf(query), signal);
        const wait = Math.max(RECOUNT_MS, 10 * (performance.now() - start));
        await new Promise(resolve => setTimeout(resolve, wait));
    }
}

/** @param {Event} [event] the browser's own for Back and Forward, which show a query as it was */
async function showQuery(event) {
    current.abort();
    current = new AbortController();
    const {signal} = current;
    const query = currentQuery();
    showControls(query);
    if (recordsView.hidden || query.live) releaseRange();
    if (recordsView.hidden) return;

    // The old answers stay, dimmed, until the new ones replace them.
    recordsView.classList.add("counting");
    list.setAttribute("aria-busy", "true");
    endList("Searching…");
    const {column, givesRows} = await checkFilter(query.filter);
    if (signal.aborted) return;
    const isLive = query.live && !givesRows;
    const failure = column || isLive ? null : await fixRange(query, signal).catch(asApiError);
    const older = event?.isTrusted || failure ? {} : lastSearch;
    const filter = await refitted(older, parametersOf(query), signal);
    if (signal.aborted) return;
    if (filter !== query.filter) {
        history.replaceState(null, "", linkTo({filter}));
        keepingEdits(query.filter, () => showControls(Object.assign(query, {filter})));
    }
    lastSearch = parametersOf(query);
    clearNotes();
    showNotes(notesOfRange(query));
    showKindOfAnswer(query, givesRows);
    if (column) {
        clearCounts("");
        startList();
        endList("The filter has a mistake");
    } else if (failure) {
        clearCounts("");
        sayFailure(failure);
    } else if (isLive) {
        follow(query, signal);
        keepCounting(query, signal);
    } else {
        search(query, givesRows, signal);
        showCounts(parametersOf(query), signal);
    }
}

/** @param {Partial<Query> | null} changes */
function setPending(changes) {
    pending = changes;
    form.ariaBusy = changes && "true";
}

/**
 * A later submission takes this one's changes along, and any other change of the query drops it.
 * @param {Partial<Query>} changes made along with what has been typed and chosen
 */
async function submit(changes) {
    const all = {...pending, ...chosenRange(), ...changes};
    const typed = filterBox.value;
    setPending(all);
    const filter = await acceptFilter();
    if (pending !== all) return;
    setPending(null);
    if (filter === null) return;
    releaseRange();
    keepingEdits(typed, () => go({filter, ...all}));
}

function toggleLive() {
    const {live, until} = {...currentQuery(), ...pending};
    submit(live ? {live: ""} : {live: "1", ...(until ? {since: "15m", until: ""} : {})});
}

form.addEventListener("submit", event => {
    event.preventDefault();
    submit({});
});
rangeMenu.addEventListener("change", () =>
    rangeMenu.value === "custom" ? editEnds() : submit({}),
);
sinkMenu.addEventListener("change", () => submit({sink: sinkMenu.value}));
clockMenu.addEventListener("change", () => submit({by: clockMenu.value}));
find("live", HTMLElement).addEventListener("click", toggleLive);
for (const {view, tab} of TABS) {
    tab.addEventListener("click", event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        visit({view});
    });
}
addEventListener("keydown", takeKey);
addEventListener("popstate", () => setPending(null));
addEventListener("popstate", showQuery);

find("zone", HTMLElement).textContent = zoneName();
showQuery();
watchHealth((status, isBack) => {
    useStatus(status);
    // Live mode reconnects by itself, and a list that is being read is left alone.
    if (isBack && !list.childElementCount && !currentQuery().live) showQuery();
});

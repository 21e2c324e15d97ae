// Fills the list with stored records, and fetches more as its end comes into view; or with rows.

import {asApiError, ask} from "./api.js";
import {button, element} from "./dom.js";
import {count, counted, undecidedNote} from "./format.js";
import {showMarks} from "./gaps.js";
import {showNotes} from "./notes.js";
import {go, parametersOf} from "./query.js";
import {withEnding} from "./query_edit.js";
import {partsOf} from "./query_text.js";
import {divider, endList, list, listEnd, recordRow, startList} from "./record_list.js";
import {MOST_TABLE_ROWS, rowsView} from "./rows_view.js";
import {safeText} from "./text.js";

/** @typedef {import("./query.js").Query} Query */

const PAGE = 100;
/** Past this the list starts again, to keep the document small. */
const MOST_ROWS = 2000;

/** @type {Map<string, number>} how many records come before each place where the list restarted */
const passed = new Map();

/**
 * Resolves when the end of the list is in view, or the signal is aborted.
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
function endInView(signal) {
    return new Promise(resolve => {
        const observer = new IntersectionObserver(entries => {
            if (entries.some(entry => entry.isIntersecting)) finish();
        });
        const finish = () => {
            observer.disconnect();
            signal.removeEventListener("abort", finish);
            resolve();
        };
        observer.observe(listEnd);
        signal.addEventListener("abort", finish);
    });
}

/** @param {Query} query */
function sayNothingFound({filter, since, until}) {
    const isAllTime = since === "all" && !until;
    if (isAllTime && !filter) {
        endList(
            "No records are stored yet",
            element("pre", "", 'logpond send "hello"'),
            button("", "Watch live", () => go({live: "1"})),
        );
    } else if (isAllTime) {
        endList(
            "No record matches",
            element(
                "p",
                "",
                'A word matches only whole words. For a part, write message = "*part*".',
            ),
        );
    } else {
        endList(
            filter ? "No record in this range matches" : "No records in this range",
            button("", "Search all time", () => go({since: "all", until: ""})),
        );
    }
}

/** @param {Query} query */
function askForStart({filter}) {
    startList();
    endList(
        "New patterns need a range with a start",
        element("p", "", "A pattern is new if the day before the range does not have it."),
        button("", "Last hour", () => go({since: "1h", until: ""})),
        button("", "Last 24 hours", () => go({since: "24h", until: ""})),
        button("", "Show all patterns", () => go({filter: withEnding(filter, "patterns")})),
    );
}

/** @param {import("./api.js").ApiError} error */
export function sayFailure(error) {
    if (list.hasAttribute("aria-busy")) startList();
    if (error.code === "no-database") {
        endList(
            "Searching needs a sink that stores records",
            element("pre", "", error.message),
            button("primary", "Watch live", () => go({live: "1"})),
        );
    } else {
        endList(
            "The search failed",
            element("p", "", safeText(error.message, 1000)),
            button("", "Try again", () => go({})),
        );
    }
}

/** @param {string} before */
function markNewer(before) {
    const records = passed.get(before);
    const size = records ? counted(records, "newer record") : "Newer records";
    const back = button("plain", "Back to the newest", () => go({before: ""}));
    showMarks(element("p", "", `${size} not shown `, back));
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
async function fill(query, signal) {
    const request = {...parametersOf(query), limit: PAGE};
    let before = query.before;
    for (let rows = 0; rows < MOST_ROWS;) {
        // The first page is not held back to check the range, since the counts do that too.
        const timeout = before ? "1s" : "250ms";
        /** @type {import("./api.js").Page} */
        const page = await ask("records", {...request, before, timeout}, signal);
        if (before === query.before) {
            startList();
            if (before) markNewer(before);
        }
        showNotes(page.notes?.filter(note => note.kind !== "range-unchecked"));
        list.append(...page.records.map(recordRow));
        if (page.undecided) list.append(divider(undecidedNote(page.undecided)));
        rows += page.records.length + (page.undecided ? 1 : 0);
        if (page.next === null)
            return rows ? endList("No older records in this range") : sayNothingFound(query);
        before = `${page.next}`;
        endList(page.partial ? "Searching further back…" : "Loading…");
        await endInView(signal);
    }
    const newer = query.before ? passed.get(query.before) : 0;
    if (newer !== undefined) passed.set(before, newer + list.querySelectorAll(".record").length);
    return endList(
        `That is ${count(MOST_ROWS)} records`,
        button("", "Show older ones", () => go({before})),
    );
}

/**
 * @param {Query} query
 * @param {AbortSignal} signal
 */
async function fillWithRows(query, signal) {
    const [stage] = partsOf(query.filter).rows;
    if (query.since === "all" && /^patterns\s+(new|compare)$/i.test(stage))
        return askForStart(query);
    const request = {...parametersOf(query), limit: MOST_TABLE_ROWS, empty: "fit", timeout: "30s"};
    /** @type {import("./api.js").Rows} */
    const answer = await ask("rows", request, signal);
    // The table and the chart show their units themselves.
    showNotes(answer.notes?.filter(note => !note.text.endsWith(" is in milliseconds")));
    startList(...(answer.rows.length ? rowsView(answer) : []));
    if (answer.undecided) list.prepend(divider(undecidedNote(answer.undecided)));
    return answer.rows.length ? endList("") : sayNothingFound(query);
}

/**
 * Runs for as long as there is more to show.
 * @param {Query} query
 * @param {boolean} givesRows
 * @param {AbortSignal} signal
 */
export async function search(query, givesRows, signal) {
    try {
        await (givesRows ? fillWithRows : fill)(query, signal);
    } catch (caught) {
        const error = asApiError(caught);
        if (!signal.aborted) sayFailure(error);
    }
}

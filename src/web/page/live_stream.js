// The stream of new records, which goes on from where it was after any break.

import {apiUrl, parseRecords} from "./api.js";
import {MINUTE, SECOND} from "./format.js";

/**
 * @typedef {object} Listener
 * @property {(record: import("./api.js").LogRecord) => void} record
 * @property {(gap: import("./gaps.js").Gap) => void} gap
 * @property {(records: number) => void} undecided
 * @property {(now: string, earlier: string[]) => void} begin called once, after the earlier
 *     records, with their times of receipt
 * @property {(isConnected: boolean) => void} connection
 */

const RETRY_MS = 2 * SECOND;
/** The server speaks every 25 seconds. A connection that died during sleep gives no error. */
const SILENCE_MS = MINUTE;
/** A record reaches the stream a little after it is received, and not quite in that order. */
const DELAY_MS = 2 * SECOND;

/**
 * @param {string} filter
 * @param {number} limit how many earlier records come first, if the server still has them
 * @param {Listener} listener
 * @param {AbortSignal} signal
 */
export function listen(filter, limit, listener, signal) {
    /** @type {EventSource | undefined} */
    let stream;
    let timer = 0;
    let id = "";
    /** @type {string[] | null} null once the present is reached */
    let earlier = [];
    /** By the server's clock, nothing that is still to come was received much before this. */
    let reached = Infinity;

    /** @type {Record<string, (data: any) => void>} */
    const events = {
        message(record) {
            reached = Date.parse(record.received);
            earlier?.push(record.received);
            listener.record(record);
        },
        missed({missed, since, until, unfiltered, maybe_more: maybeMore}) {
            listener.gap({
                least: unfiltered && filter ? 0 : missed,
                most: maybeMore ? Infinity : missed,
                since: since ? Date.parse(since) : Math.min(reached, Date.parse(until)) - DELAY_MS,
                until: Date.parse(until),
            });
        },
        undecided: ({undecided}) => listener.undecided(undecided),
        position({now}) {
            if (!earlier) return;
            reached = Date.parse(now);
            listener.begin(now, earlier);
            earlier = null;
        },
    };

    function close() {
        stream?.close();
        clearTimeout(timer);
    }

    // The browser would retry by itself, but not after a refusal.
    function retry() {
        close();
        listener.connection(false);
        timer = setTimeout(connect, RETRY_MS);
    }

    function watch() {
        clearTimeout(timer);
        timer = setTimeout(retry, SILENCE_MS);
    }

    function connect() {
        stream = new EventSource(apiUrl("live", {filter, limit, id}));
        stream.addEventListener("open", () => listener.connection(true));
        stream.addEventListener("error", retry);
        for (const [name, take] of Object.entries(events)) {
            stream.addEventListener(name, event => {
                const {data, lastEventId} = /** @type {MessageEvent} */ (event);
                id = lastEventId || id;
                watch();
                take(name === "message" ? parseRecords(data) : JSON.parse(data));
            });
        }
        watch();
    }

    signal.addEventListener("abort", close);
    connect();
}

// The server's JSON API, which docs/web.md describes.

/**
 * @typedef {object} LogRecord
 * @property {number} [id] absent from a live record
 * @property {string} time
 * @property {string} received
 * @property {string} severity
 * @property {string} message
 * @property {string} [host]
 * @property {string} [app]
 * @property {string} [pid]
 * @property {Record<string, unknown>} [fields]
 *
 * @typedef {number | string | null} Token
 * @typedef {{kind: string, text: string}} Note
 * @typedef {{undecided?: number, notes?: Note[]}} Gaps
 * @typedef {Gaps & {records: LogRecord[], next: Token, partial: boolean}} Page
 * @typedef {{name: string, role: string, unit?: string}} Column
 * @typedef {Record<string, string | number | null>} Row
 * @typedef {{behind: {filter: string, since?: string, until?: string}[]}} Behind
 * @typedef {{columns: Column[], rows: Row[], every?: {width: number}, more: number}} Table
 * @typedef {Gaps & Behind & Table} Rows
 * @typedef {{values: {value: string, count: number, isLeast?: boolean}[], others: number}} Top
 * @typedef {{start: string, width: number, buckets: number[][]}} Histogram
 *
 * @typedef {object} Summary
 * @property {string} since
 * @property {string} until
 * @property {number} total
 * @property {Histogram} histogram
 * @property {Record<string, Top>} top
 * @property {boolean} partial
 * @property {number} [undecided]
 * @property {string | null} covers_from
 * @property {Token} next
 * @property {Note[]} [notes]
 *
 * @typedef {object} Traffic
 * @property {number} records
 * @property {number} bytes
 * @property {number} connections
 * @property {string | null} last_heard
 *
 * @typedef {Traffic & {peer: string}} Sender
 * @typedef {Traffic & {name: string, listen: string[]}} Input
 *
 * @typedef {object} Sink
 * @property {string} name
 * @property {string | null} type
 * @property {string} state
 * @property {number} delivered
 * @property {number} filtered
 * @property {number} backlog
 * @property {number} skipped
 * @property {number} set_aside
 * @property {number} held_aside
 * @property {number} oldest_waiting_seconds
 * @property {string | null} last_error
 * @property {string | null} last_error_time
 * @property {SinkStorage | null} storage
 *
 * @typedef {object} SinkStorage
 * @property {number} bytes
 * @property {number} records
 * @property {string | null} oldest
 * @property {number | null} reach_seconds
 *
 * @typedef {object} FiringGroup
 * @property {Record<string, string | null>} group
 * @property {string} since
 * @property {string} from where the range of its records starts
 * @property {number} count
 * @property {string} query
 *
 * @typedef {object} Alert
 * @property {string} name
 * @property {string} query
 * @property {string} when
 * @property {boolean} searchable
 * @property {number} firing
 * @property {boolean} full
 * @property {FiringGroup[]} groups
 *
 * @typedef {object} Status
 * @property {Alert[]} alerts
 * @property {string} version
 * @property {string} now
 * @property {string} started
 * @property {number} received
 * @property {string | null} not_reading
 * @property {{bytes: number, size: number}} spool
 * @property {Input[]} inputs
 * @property {Sender[]} senders
 * @property {Sink[]} sinks
 * @property {{kind: string, subject: string, text: string}[]} warnings
 * @property {Record<string, number>} losses
 *
 * @typedef {Record<string, string | number | null | undefined>} Parameters
 */

/** Longer than any answer takes, since each search is given a shorter time limit. */
const PATIENCE_MS = 20000;
/** Rows cannot come in steps, so they get the longest limit, which the server may take twice. */
const PATIENCE_FOR_ROWS_MS = 70000;

export class ApiError extends Error {
    /**
     * @param {string} code the API's, or "unreachable"
     * @param {string} message
     */
    constructor(code, message) {
        super(message);
        this.code = code;
    }
}

/**
 * Relative, so that the page works under a proxy's prefix.
 * @param {string} name
 * @param {Parameters} parameters
 */
export function apiUrl(name, parameters) {
    const given = Object.entries(parameters).filter(([, value]) => value);
    return `api/${name}?${new URLSearchParams(given.map(([key, value]) => [key, `${value}`]))}`;
}

/**
 * For JSON that holds records. A number that JavaScript would round or respell, such as a 64-bit
 * trace id, stays the text that was sent, in browsers that tell it.
 * @param {string} json
 */
export function parseRecords(json) {
    /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
    const exact = (key, value, context) =>
        typeof value === "number" && context && context.source !== `${value}`
            ? context.source
            : value;
    return JSON.parse(json, exact);
}

/**
 * Throws an ApiError, also once the signal is aborted.
 * @param {string} name
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function ask(name, parameters, signal) {
    const request = new AbortController();
    const abort = () => request.abort();
    const timer = setTimeout(abort, name === "rows" ? PATIENCE_FOR_ROWS_MS : PATIENCE_MS);
    if (signal) {
        signal.addEventListener("abort", abort);
        if (signal.aborted) abort();
    }
    try {
        const response = await fetch(apiUrl(name, parameters), {signal: request.signal});
        if (response.status === 414 || response.status === 431)
            throw new ApiError("bad-parameter", "the filter is too long; shorten it");
        const parse = ["records", "context", "rows"].includes(name) ? parseRecords : JSON.parse;
        const body = parse(await response.text());
        request.signal.throwIfAborted();
        if (!response.ok) throw new ApiError(body.code, body.error);
        return body;
    } catch (error) {
        throw error instanceof ApiError
            ? error
            : new ApiError("unreachable", "the server does not answer; check that it is running");
    } finally {
        clearTimeout(timer);
        if (signal) signal.removeEventListener("abort", abort);
    }
}

/**
 * @param {unknown} error anything but an ApiError is a bug, and is thrown again
 * @returns {ApiError}
 */
export function asApiError(error) {
    if (error instanceof ApiError) return error;
    throw error;
}

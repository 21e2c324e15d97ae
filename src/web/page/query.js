// What the page shows. It lives only in the URL, so links, reloading and Back all work.

import {ask} from "./api.js";
import {iso, zoneParameter} from "./format.js";

const DEFAULTS = {
    view: "",
    filter: "",
    since: "1h",
    until: "",
    by: "",
    before: "",
    sink: "",
    live: "",
    columns: "",
};

/**
 * @typedef {typeof DEFAULTS} Query
 * @typedef {import("./api.js").Note} Note
 */

const KEYS = /** @type {(keyof Query)[]} */ (Object.keys(DEFAULTS));
const ZONE = zoneParameter();

/** @type {{range: string, parameters: import("./api.js").Parameters, notes?: Note[]} | null} */
let fixed = null;

/** @returns {Query} */
export function currentQuery() {
    const given = new URLSearchParams(location.search);
    const query = {...DEFAULTS};
    for (const key of KEYS) query[key] = given.get(key) || DEFAULTS[key];
    return query;
}

/**
 * Any change starts again from the newest record, unless it sets `before`.
 * @param {Partial<Query>} changes
 */
export function linkTo(changes) {
    const query = {...currentQuery(), before: "", ...changes};
    const changed = KEYS.filter(key => query[key] && query[key] !== DEFAULTS[key]);
    const search = `${new URLSearchParams(changed.map(key => [key, query[key]]))}`;
    return location.pathname + (search && `?${search.replace(/%3A/g, ":")}`);
}

/**
 * With no changes, this runs the same query again, up to the present.
 * @param {Partial<Query>} changes
 */
export function go(changes) {
    if (!Object.keys(changes).length) releaseRange();
    const link = linkTo(changes);
    if (link !== location.pathname + location.search) history.pushState(null, "", link);
    dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * @param {number} since
 * @param {number} until
 */
export function goToPeriod(since, until) {
    go({since: iso(since), until: iso(until), live: ""});
}

/** @param {Query} query */
export const rangeOf = ({since, until, sink}) => ({
    since: since === "all" ? "" : since,
    until,
    sink,
    zone: ZONE,
});

/** @param {Query} query */
const isFixed = query => fixed?.range === JSON.stringify(rangeOf(query));

/** Makes the next search take in what has arrived since the last. */
export function releaseRange() {
    fixed = null;
}

/**
 * Has the server say what the range means now, and where its records end. That holds until the
 * range changes or is released, so a click on a count opens the very records that were counted.
 * Throws an ApiError.
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function fixRange(query, signal) {
    if (isFixed(query)) return;
    releaseRange();
    const {since = "", until = "", upto, notes} = await ask("range", rangeOf(query), signal);
    fixed = {range: JSON.stringify(rangeOf(query)), parameters: {since, until, upto}, notes};
}

/**
 * What the sink lacked when the range was fixed stays out of it, even once the sink catches up.
 * @param {Query} query
 */
export const notesOfRange = query =>
    isFixed(query) ? fixed?.notes?.filter(({kind}) => kind === "behind") : [];

/**
 * The API's parameters for the query. Every request of a search starts from these, so that all
 * its answers hold the same records.
 * @param {Query} query
 * @returns {import("./api.js").Parameters}
 */
export function parametersOf(query) {
    const {filter, by} = query;
    return {filter, by, ...rangeOf(query), ...(isFixed(query) ? fixed?.parameters : {})};
}

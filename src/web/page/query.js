// What the page shows. It lives only in the URL, so links, reloading and Back all work.

import {iso} from "./format.js";

const DEFAULTS = {
    view: "",
    filter: "",
    since: "1h",
    until: "",
    by: "",
    before: "",
    sink: "",
    live: "",
};

/** @typedef {typeof DEFAULTS} Query */

const KEYS = /** @type {(keyof Query)[]} */ (Object.keys(DEFAULTS));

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
 * With no changes, this runs the same query again.
 * @param {Partial<Query>} changes
 */
export function go(changes) {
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

/**
 * The API's parameters for the query.
 * @param {Query} query
 */
export function parametersOf({filter, since, until, by, sink}) {
    return {filter, since: since === "all" ? "" : since, until, by, sink};
}

// The changes that clicks make to the text of a query.

import {partsOf, wordOf, wordsOf} from "./query_text.js";

const EVERY = /\severy\s+((?:\d+\s+)?\S+)/i;

/** @param {string[]} parts */
const joined = (...parts) => parts.filter((part, i) => part || !i).join(" | ").trim();

/**
 * @param {string} filter
 * @param {string} term
 */
function both(filter, term) {
    let depth = 0;
    for (const word of wordsOf(filter)) {
        depth += Number(word === "(") - Number(word === ")");
        if (!depth && word.toLowerCase() === "or") return `(${filter}) and ${term}`;
    }
    if (!filter) return term;
    return ` and ${filter} and `.includes(` and ${term} and `) ? filter : `${filter} and ${term}`;
}

/**
 * The term joins the filter, where indexes help, unless a stage may have extracted its field.
 * @param {string} query
 * @param {string} term
 */
export function withTerm(query, term) {
    const {records, rows} = partsOf(query);
    const last = records.length - 1;
    const extracts = records.slice(1).some(stage => wordOf(stage) === "extract");
    if (!extracts || !/^"?fields\./.test(term)) records[0] = both(records[0], term);
    else if (wordOf(records[last]) !== "where") records.push(`where ${term}`);
    else records[last] = `where ${both(records[last].slice("where".length).trim(), term)}`;
    return joined(...records, ...rows);
}

/**
 * The stages take the place of any that make rows, and of what follows those.
 * @param {string} query
 * @param {string[]} stages
 */
export const withEnding = (query, ...stages) => joined(...partsOf(query).records, ...stages);

/**
 * @param {string} query
 * @param {string} stage one that passes records on, and is added only once
 */
export function withStage(query, stage) {
    const {records, rows} = partsOf(query);
    return records.includes(stage, 1) ? query : withEnding(query, stage, ...rows);
}

/**
 * What follows `every`, or "" if the stage makes no chart.
 * @param {string} stage
 */
export const intervalIn = stage => (wordOf(stage) === "stats" && EVERY.exec(stage)?.[1]) || "";

/**
 * @param {string} stage a `stats`
 * @param {string} interval
 */
export const withInterval = (stage, interval) => `${stage.replace(EVERY, "")} every ${interval}`;

/**
 * Only a range with a start has a time before it, against which a pattern can be new.
 * @param {boolean} hasStart
 */
export const patternsStage = hasStart => (hasStart ? "patterns compare" : "patterns");

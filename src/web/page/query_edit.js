// The changes that clicks make to the text of a query.

import {stagesOf, wordsOf} from "./query_text.js";

const ROW_STAGES = ["stats", "top", "patterns"];

/** @param {string} stage */
export const wordOf = stage => stage.split(/\W/)[0].toLowerCase();

/**
 * `records` is the filter and the stages that pass records on, and `rows` is the rest.
 * @param {string} query
 */
export function partsOf(query) {
    const parts = stagesOf(query);
    const end = parts.findIndex((part, i) => i && ROW_STAGES.includes(wordOf(part)));
    return {records: end < 0 ? parts : parts.slice(0, end), rows: end < 0 ? [] : parts.slice(end)};
}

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
 * @param {string} stage one that passes records on
 */
export const withStage = (query, stage) => withEnding(query, stage, ...partsOf(query).rows);

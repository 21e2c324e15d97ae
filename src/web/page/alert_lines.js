// Writes the lines of an [alert] so that the configuration file reads them as the box does.

import {isBare, outline, tokensOf} from "./query_text.js";

/**
 * @typedef {object} Draft
 * @property {string} name
 * @property {string} query with no stage that makes rows
 * @property {string} measure a function of `stats`, "silent", or "" for any match
 * @property {string} relation
 * @property {string} threshold
 * @property {string} window
 * @property {string} by
 */

/**
 * Outside quotes, the file's syntax takes a # for a comment, drops invisible characters, changes
 * odd spaces and refuses curly quotes. It also sees no quotation that starts within a word.
 * @param {string} query
 */
function forFile(query) {
    let done = 0;
    let line = "";
    for (const {text, start, end} of tokensOf(query)) {
        const isAtRisk = isBare(text) && /^#|[\p{Z}\p{C}\u2018-\u201f]/u.test(text);
        const word = isAtRisk ? `"${text.replace(/\\[^]?/g, s => s.padEnd(2, "\\"))}"` : text;
        const needsGap = start > done || (/^["']/.test(word) && /[^=~<>(,]$/.test(line));
        line += (needsGap ? " " : "") + word;
        done = end;
    }
    return line.trim();
}

/**
 * The alert that is nearest to a query, the measures that it could take, and the stages that no
 * alert can express.
 * @param {string} query
 */
export function draftOf(query) {
    const {records, kind, functions, by, every, afterRows} = outline(query);
    // The latest time is no number to compare, and asks who has gone silent.
    const numeric = functions.filter(name => !/^m(in|ax)\((time|received)\)$/i.test(name));
    const measures = [...new Set([...numeric, "count"])];
    const tests = afterRows.map(stage => /^where\s+(.+?)\s*([<>]=?)\s*(-?[\d.]+)$/i.exec(stage));
    const test = tests.find(found => found && measures.includes(found[1]));
    const unasked = kind || !records ? measures[0] : "";
    /** @type {Draft} */
    const draft = {
        name: "my-alert",
        query: records,
        measure: test ? test[1] : functions.length && !numeric.length ? "silent" : unasked,
        relation: test ? test[2] : ">=",
        threshold: test ? test[3] : "10",
        window: every || "5m",
        by: by.join(", "),
    };
    const leftOut = afterRows.filter(stage => stage !== test?.input);
    return {draft, measures, leftOut: kind === "patterns" ? [kind, ...leftOut] : leftOut};
}

/**
 * Empty if any match fires.
 * @param {Draft} draft
 */
export function whenOf({measure, relation, threshold, window, by}) {
    const condition = measure === "silent" ? measure : `${measure} ${relation} ${threshold} in`;
    return measure && forFile(`${condition} ${window}${by && ` by ${by}`}`);
}

/** @param {Draft} draft */
export function alertLines(draft) {
    const settings = Object.entries({query: forFile(draft.query), when: whenOf(draft)});
    const lines = settings.map(([key, value]) => value && `${key} = ${value}\n`);
    return `[alert ${draft.name}]\n${lines.join("")}`;
}

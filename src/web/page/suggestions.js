// Works out what could stand at the caret, from the words before it.

import {isBare, isUnclosed, outline, stagesOf, tokensOf, unquoted, wordsOf} from "./query_text.js";
import {fieldWords, languageWords, valueWords} from "./vocabulary.js";

/**
 * @typedef {import("./vocabulary.js").Word} Word
 * @typedef {{label: string, hint: string, query: string, caret: number}} Suggestion
 */

/**
 * @param {Record<string, string>} hints
 * @returns {Word[]}
 */
const fixed = hints => Object.entries(hints).map(([text, hint]) => ({text, hint}));

const OPERATORS = fixed({
    "= ": "Is this value, or fits a glob",
    "!= ": "Is not",
    "in (": "Is one of a list",
    "not in (": "Is none of a list",
    "~ ": "Holds a regular expression",
    "!~ ": "Does not hold it",
    ">= ": "At least",
    "> ": "Over",
    "<= ": "At most",
    "< ": "Under",
});
const JOINERS = fixed({"and ": "Both", "or ": "Either", "not ": "The opposite"});
const INTERVALS = fixed({"1m ": "", "5m ": "", "1h ": "", "1d ": ""});
const [BY, EVERY] = fixed({"by ": "A row for each value", "every ": "A chart over time"});
const PATTERNS = fixed({"new ": "Only those that are new", "compare ": "All, the new ones marked"});
const HOLES = fixed({'"from {name} " ': "A field for each {hole}", "~ ": "A regular expression"});

/** @param {string} before */
async function stageWords(before) {
    const hasRows = outline(before).kind;
    return (await languageWords("stages")).filter(({text}) => !hasRows || text === "where ");
}

/** @param {string} before */
async function nextStages(before) {
    return (await stageWords(before)).map(({text, hint}) => ({text: `| ${text}`, hint}));
}

/**
 * The place of the field's name, if a value is due after these words; or else -1.
 * @param {string[]} words
 */
function placeOfComparedField(words) {
    const last = words[words.length - 1];
    if (/^([=!<>]=|[=<>])$/.test(last)) return words.length - 2;
    const open = words.lastIndexOf("(");
    if (!/^[(,]$/.test(last) || open < words.lastIndexOf(")") || !/^in$/i.test(words[open - 1]))
        return -1;
    return open - (/^not$/i.test(words[open - 2]) ? 3 : 2);
}

/**
 * For a filter, or a `where` stage.
 * @param {string[]} words those of the filter so far
 * @param {string} earlier the stages before this one, each with its bar
 * @param {string} prefix
 */
async function inFilter(words, earlier, prefix) {
    const {kind, functions, by} = outline(earlier);
    const records = outline(earlier.slice(0, -1)).records;
    const [last = "", beforeLast = ""] = [...words].reverse();
    const place = placeOfComparedField(words);
    /** The terms so far narrow the choice only if all of them must hold. */
    const narrowedBy = (/** @type {string[]} */ terms) =>
        earlier || terms.some(word => /^(or|not|\()$/i.test(word))
            ? records
            : terms.join(" ").replace(/ and$/i, "");
    if (place >= 0) {
        if (kind && !by.includes(words[place])) return [];
        return valueWords(narrowedBy(words.slice(0, place)), words[place], prefix);
    }
    if (/^([=!~<>]+|in|,)$/i.test(last)) return [];
    const names = kind
        ? [...by, ...functions].map(name => ({text: `${name} `, hint: "column"}))
        : await fieldWords(records, {inStage: Boolean(earlier)});
    const isName = /^["']?fields\./i.test(last) || names.some(({text}) => text === `${last} `);
    const isResult = kind && last === ")" && words[words.length - 3] === "(";
    if ((isName && !/^[=!~<>]/.test(beforeLast)) || isResult) return OPERATORS;
    if (/^(|and|or|not|\()$/i.test(last)) return names;
    return [...JOINERS, ...(prefix ? names : await nextStages(earlier))];
}

/**
 * @param {string[]} words those of the stage so far, in lower case
 * @param {string} before
 */
async function inStage(words, before) {
    const [stage] = words;
    const [last, beforeLast] = [...words].reverse();
    const records = outline(stagesOf(before).slice(0, -1).join(" | ")).records;
    const groups = async () =>
        (await fieldWords(records, {inStage: true})).filter(
            ({text}) => text !== "time " && text !== "received ",
        );
    if (stage === "extract" && words.length === 1)
        return [...(await languageWords("extractors")), ...HOLES];
    if (stage === "patterns" && words.length === 1) return PATTERNS;
    if (stage === "top" && (words.length === 1 || /^(\d+|,)$/.test(last))) return groups();
    if (stage === "exactly" && words.length === 1) return groups();
    if (stage !== "stats") return last === "~" || words.length === 1 ? [] : nextStages(before);
    if (last === "every") return INTERVALS;
    if (last === "(") {
        const numbers = beforeLast !== "distinct";
        const fields = await fieldWords(records, {inStage: true, numbers});
        return fields.map(word => ({...word, text: `${word.text.trim()}) `}));
    }
    if (last === "by" || (last === "," && words.includes("by"))) return groups();
    if (last === "," || words.length === 1) return languageWords("functions");
    const clauses = [BY, EVERY].filter(({text}) => !words.includes(text.trim()));
    return [...clauses, ...(await nextStages(before))];
}

/**
 * @param {string} before the query up to the word at the caret
 * @param {string} prefix
 * @returns {Promise<Word[]>}
 */
function wordsAfter(before, prefix) {
    const bar = tokensOf(before).filter(token => token.text === "|").pop();
    const earlier = before.slice(0, bar ? bar.end : 0);
    const words = wordsOf(before.slice(earlier.length));
    if (!bar) return inFilter(words, "", prefix);
    if (!words.length) return stageWords(before);
    const lower = words.map(word => word.toLowerCase());
    if (lower[0] === "where") return inFilter(words.slice(1), earlier, prefix);
    return inStage(lower, before);
}

/**
 * Each suggestion replaces the word at the caret, and leaves the rest of the query as it is.
 * @param {string} query
 * @param {number} caret
 * @returns {Promise<Suggestion[]>}
 */
export async function suggest(query, caret) {
    const touched = tokensOf(query.slice(0, caret)).find(token => token.end === caret)?.text || "";
    const typed = isBare(touched) || isUnclosed(touched) ? touched : "";
    if (!typed && /["')]$/.test(touched)) return [];
    const start = caret - typed.length;
    const tokens = tokensOf(query);
    // A quote that was just opened would seem to be closed by the next term's.
    const isWhole = typed && !tokens.some(token => isUnclosed(token.text));
    const end = (isWhole && tokens.find(token => token.start === start)?.end) || caret;
    const before = query.slice(0, start);
    const after = query.slice(end);
    const prefix = unquoted(typed).replace(/\\([*?[\]\\"'])/g, "$1");

    /** @param {string} text */
    const fits = text => text.toLowerCase().startsWith(prefix.toLowerCase());
    return (await wordsAfter(before, prefix))
        .filter(({text, plain}) => fits(text.replace(/^"/, "")) || (plain && fits(plain)))
        .filter(({plain}) => plain !== undefined || !isUnclosed(typed))
        .map(({text, hint}) => {
            const head = before + (/[|,]$| [=!<>]+$/.test(before) ? " " : "") + text;
            const rest = after.replace(text.endsWith(") ") ? /^\s*\)?\s*/ : /^\s*/, "");
            const done = /^[),]/.test(rest) ? head.trimEnd() : head;
            const tail = text.endsWith("(") ? rest.replace(/^\(/, "") : rest;
            return {label: text.trim(), hint, query: done + tail, caret: done.length};
        });
}

// The words that a query can use: the language's own, and the fields and values of stored records.

import {asApiError, ask} from "./api.js";
import {shortCount} from "./format.js";
import {currentQuery, rangeOf} from "./query.js";
import {escaped, isBare, unquoted} from "./query_text.js";
import {INVISIBLE} from "./text.js";

/**
 * @typedef {object} Word
 * @property {string} text as a query spells it, with any space that should follow
 * @property {string} hint
 * @property {string} [plain] what the user would begin to type, if that differs
 *
 * @typedef {{value: string, count: number, word?: string}} Value
 * @typedef {{name: string, word?: string, numeric: boolean, values: Value[]}} Field
 */

const FRESH_MS = 10000;
const MOST_VALUES = 30;

/** @type {Record<string, string>} */
const HINTS = {
    extract: "Take fields from the message",
    where: "Keep what passes a filter",
    stats: "Count or measure, by group or over time",
    top: "The commonest values",
    patterns: "The kinds of message",
    like: "Keep the messages of one pattern",
    exactly: "Keep one exact value",
    count: "The number of records",
    sum: "The total",
    avg: "The mean",
    min: "The least",
    max: "The greatest",
    distinct: "The number of different values",
    pairs: "Each key=value",
    json: "A JSON object's members",
    access: "A web server's request",
};

/** @type {Map<string, Promise<any>>} */
const answers = new Map();

/**
 * Typing asks the same again and again. A failure gives an answer with no members.
 * @param {string} name
 * @param {import("./api.js").Parameters} parameters
 * @returns {Promise<any>}
 */
function askOnce(name, parameters) {
    const key = JSON.stringify([name, parameters]);
    let answer = answers.get(key);
    if (!answer) {
        answer = ask(name, parameters).catch(asApiError);
        answers.set(key, answer);
        setTimeout(() => answers.delete(key), FRESH_MS);
    }
    return answer;
}

/**
 * @param {"properties" | "stages" | "functions" | "extractors" | "severities" | "facilities"} kind
 * @returns {Promise<Word[]>}
 */
export async function languageWords(kind) {
    /** @type {string[]} */
    const names = (await askOnce("words", {}))[kind] || [];
    return names.map(name => ({
        text: kind === "functions" && name !== "count" ? `${name}(` : `${name} `,
        hint: HINTS[name] || (/^p\d/.test(name) ? "A percentile" : ""),
    }));
}

/**
 * The range is not the fixed one in view, since the query being typed will get a new one.
 * @param {import("./api.js").Parameters} parameters
 * @returns {Promise<{fields?: Field[], sample?: boolean}>}
 */
function askFields(parameters) {
    const query = currentQuery();
    return askOnce("fields", {...rangeOf(query), by: query.by, ...parameters, timeout: "300ms"});
}

/**
 * The box holds one line of visible text.
 * @param {{word?: string}} item
 */
const canBeTyped = ({word}) => word && word.search(INVISIBLE) < 0;

/**
 * @param {string} filter chooses the records whose fields are wanted
 * @param {{inStage: boolean, numbers?: boolean}} use
 * @returns {Promise<Word[]>}
 */
export async function fieldWords(filter, {inStage, numbers}) {
    const [own, {fields}] = await Promise.all([
        languageWords("properties"),
        askFields({filter, limit: 1}),
    ]);
    const found = (fields || [])
        .filter(field => field.name.startsWith("fields.") && (field.numeric || !numbers))
        .filter(canBeTyped)
        .map(({name, word = "", numeric}) => {
            const plain = name.slice("fields.".length);
            const isTaken = own.some(({text}) => text.trim() === plain.toLowerCase());
            const isKeyword = /^(and|or|not|in|by|every|count)$|^fields\./i.test(plain);
            const isShort = inStage && isBare(word) && /^[a-z]/i.test(plain) && !isKeyword;
            const text = `${isShort && !isTaken ? plain : word} `;
            return {text, plain, hint: numeric ? "number" : "field"};
        });
    return numbers ? found : [...own.map(word => ({...word, hint: "field"})), ...found];
}

/**
 * @param {string} filter chooses the records whose values are wanted
 * @param {string} name as the query spells it
 * @param {string} prefix
 * @returns {Promise<Word[]>}
 */
export async function valueWords(filter, name, prefix) {
    const field = unquoted(name);
    if (/^severity$/i.test(field)) return languageWords("severities");
    if (/^facility$/i.test(field)) return languageWords("facilities");
    const request = {field, prefix, limit: MOST_VALUES};
    let answer = await askFields({...request, filter});
    if (prefix && answer.sample && !answer.fields?.[0]?.values.length) {
        // A quiet host has none of the newest records. As a filter, the test can use the indexes.
        const test = `${name} = "${escaped(prefix)}*"`;
        const isIndexed = !filter && /^(host|app)$/i.test(field);
        const narrowed = isIndexed ? test : `${filter} | where ${test}`;
        answer = await askFields({...request, filter: narrowed});
    }
    const {fields = [], sample} = answer;
    return (fields[0]?.values || []).filter(canBeTyped).map(({word, value, count}) => ({
        text: `${word} `,
        plain: value,
        hint: `${shortCount(count)}${sample ? "+" : ""}`,
    }));
}

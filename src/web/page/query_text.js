// Splits a query where the server would. Only the server says whether it is right.

/** @typedef {{text: string, start: number, end: number}} Token */

const ROW_STAGES = ["stats", "top", "patterns"];
const QUOTED = /"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'/.source;
const BARE = /(?:(?!![=~])[^ \t-\r\xa0(),"'=~<>&|;])+/.source;
const TOKEN = new RegExp(`${QUOTED}|["'][^]*|[=!~<>]+|[(),&|;]|${BARE}`, "g");

/** @param {string} text */
export const isQuoted = text => new RegExp(`^(?:${QUOTED})$`).test(text);

/** @param {string} text */
export const isBare = text => new RegExp(`^${BARE}$`).test(text);

/** @param {string} text */
export const isUnclosed = text => /^["']/.test(text) && !isQuoted(text);

/** @param {string} text */
export const unquoted = text =>
    isQuoted(text) ? text.slice(1, -1) : text.slice(isUnclosed(text) ? 1 : 0);

/**
 * For a filter's quotes, so that no character is taken for a glob.
 * @param {string} text
 */
export const escaped = text => text.replace(/[*?[\\"]/g, "\\$&");

/**
 * @param {string} query
 * @returns {Token[]}
 */
export function tokensOf(query) {
    return Array.from(query.matchAll(TOKEN), ({0: text, index = 0}) => ({
        text,
        start: index,
        end: index + text.length,
    }));
}

/** @param {string} query */
export const wordsOf = query => tokensOf(query).map(token => token.text);

/**
 * The filter, which may be empty, and then each stage.
 * @param {string} query
 */
export function stagesOf(query) {
    const bars = tokensOf(query).filter(token => token.text === "|");
    const starts = [0, ...bars.map(bar => bar.end)];
    return starts.map((start, i) => query.slice(start, bars[i]?.start).trim());
}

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

/**
 * What a query does with records, and the parts of its stage that makes rows, if it has one.
 * @param {string} query
 */
export function outline(query) {
    const {records, rows} = partsOf(query);
    const [kind = "", ...words] = wordsOf(rows[0] || "");
    const isStats = kind.toLowerCase() === "stats";
    /** @type {Record<string, string[]>} */
    const parts = {functions: isStats || !kind ? [] : ["count"], by: [], every: []};
    let part = isStats ? parts.functions : kind.toLowerCase() === "top" ? parts.by : [];
    for (const [i, word] of words.entries()) {
        if (/^(by|every)$/i.test(word)) part = parts[word.toLowerCase()];
        else if (/^[()]$/.test(word) || words[i - 1] === "(") part.push(`${part.pop()}${word}`);
        else if (word !== "," && (i || !/^\d+$/.test(word))) part.push(word);
    }
    return {
        records: records.join(" | ").trim(),
        kind: kind.toLowerCase(),
        functions: parts.functions,
        by: parts.by,
        every: parts.every.join(""),
        afterRows: rows.slice(1),
    };
}

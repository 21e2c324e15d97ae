// Controls that add a term or a stage to the query, written as docs/filters.md requires.

import {button} from "./dom.js";
import {currentQuery, go} from "./query.js";
import {withEnding, withTerm} from "./query_edit.js";
import {escaped} from "./query_text.js";
import {INVISIBLE, plainText} from "./text.js";

/** @param {string} text */
const needsNoQuotes = text => /^[a-z][\w.@-]*$/i.test(text) && !/^(and|or|not|in)$/i.test(text);

/**
 * @param {string} field
 * @param {string} value
 */
function literal(field, value) {
    if (needsNoQuotes(value) || (field === "peer" && /^[\da-f.:]+$/.test(value))) return value;
    // The filter box holds one line of visible text, so "?" stands for any other character.
    const glob = escaped(value).replace(INVISIBLE, "?");
    // A host that looks like a network would be refused as a mistake.
    return `"${field === "host" ? glob.replace(/\//g, "[/]") : glob}"`;
}

/**
 * Whether a filter can name the field. A quoted name has no escapes.
 * @param {string} field
 */
export const isNameable = field => !/["\\]/.test(field) && field.search(INVISIBLE) < 0;

/** @param {string} field */
export const fieldWord = field => (needsNoQuotes(field) ? field : `"${field}"`);

/**
 * @param {string} field
 * @param {"=" | "!="} relation
 * @param {string} value
 */
export function term(field, relation, value) {
    const name = fieldWord(field);
    // JSON spells a byte that is not UTF-8 like \xfc, and so might a sender. Either must be found.
    const asBytes = value.replace(/\\x[89a-f][\da-f]/g, "\0");
    if (asBytes === value) return `${name} ${relation} ${literal(field, value)}`;
    const either = `(${literal(field, value)}, ${literal(field, asBytes)})`;
    return `${name} ${relation === "=" ? "in" : "not in"} ${either}`;
}

/** @param {string} added a term */
export const narrow = added => go({filter: withTerm(currentQuery().filter, added)});

/**
 * @param {string} field
 * @param {"=" | "!="} relation
 * @param {string} value
 * @param {import("./dom.js").Child} [label] by default, a plus or a minus
 */
export function termButton(field, relation, value, label) {
    const text = term(field, relation, value);
    const [className, sign, verb] =
        relation === "=" ? ["only", "+", "Show only"] : ["without", "−", "Leave out"];
    const made = button(`${className} ${label ? "value" : "sign"}`, label || sign, () =>
        narrow(text),
    );
    made.title = `${verb} ${plainText(term(field, "=", value))}`;
    if (!label) made.setAttribute("aria-label", made.title);
    return made;
}

/**
 * Ends the query with a stage that makes rows, or with none for "".
 * @param {string} label
 * @param {string} stage
 */
export function stageButton(label, stage) {
    const made = button("plain", label, () =>
        go({filter: withEnding(currentQuery().filter, stage), ...(stage ? {live: ""} : {})}),
    );
    if (stage) made.title = `| ${plainText(stage)}`;
    return made;
}

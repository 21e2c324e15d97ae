// Controls that narrow the filter to a value, written as docs/filters.md requires.

import {button} from "./dom.js";
import {currentQuery, go} from "./query.js";
import {INVISIBLE, plainText} from "./text.js";

/** @param {string} text */
const isBare = text => /^[a-z][\w.@-]*$/i.test(text) && !/^(and|or|not|in)$/i.test(text);

/**
 * @param {string} field
 * @param {string} value
 */
function literal(field, value) {
    if (isBare(value) || (field === "peer" && /^[\da-f.:]+$/.test(value))) return value;
    // The filter box holds one line of visible text, so "?" stands for any other character.
    const glob = value.replace(/[*?[\\"]/g, "\\$&").replace(INVISIBLE, "?");
    // A host that looks like a network would be refused as a mistake.
    return `"${field === "host" ? glob.replace(/\//g, "[/]") : glob}"`;
}

/**
 * Whether a filter can name the field. A quoted name has no escapes.
 * @param {string} field
 */
export const isNameable = field => !/["\\]/.test(field) && field.search(INVISIBLE) < 0;

/**
 * @param {string} field
 * @param {"=" | "!="} relation
 * @param {string} value
 */
export function term(field, relation, value) {
    const name = isBare(field) ? field : `"${field}"`;
    // JSON spells a byte that is not UTF-8 like \xfc, and so might a sender. Either must be found.
    const asBytes = value.replace(/\\x[89a-f][\da-f]/g, "\0");
    if (asBytes === value) return `${name} ${relation} ${literal(field, value)}`;
    const either = `(${literal(field, value)}, ${literal(field, asBytes)})`;
    return `${name} ${relation === "=" ? "in" : "not in"} ${either}`;
}

/**
 * Only the server can tell a | between stages from one in a pattern, so this is right for both.
 * @param {string} filter
 * @param {string} added
 */
function narrowStages(filter, added) {
    // The field may be one that a stage has extracted.
    if (/^"?fields\./.test(added)) return `${filter} | where ${added}`;
    if (filter.startsWith("|")) return `${added} ${filter}`;
    return `${added} ${/\bor\b/i.test(filter) ? "| where" : "and"} ${filter}`;
}

/** @param {string} added a term */
export function narrow(added) {
    const filter = currentQuery().filter.trim();
    if (!filter) go({filter: added});
    else if (filter.includes("|")) go({filter: narrowStages(filter, added)});
    else if (/\bor\b/i.test(filter)) go({filter: `(${filter}) and ${added}`});
    else
        go({
            filter: ` and ${filter} and `.includes(` and ${added} and `)
                ? filter
                : `${filter} and ${added}`,
        });
}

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

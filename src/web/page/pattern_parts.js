// A pattern in a table. A click on one of its varying parts counts the values that stand there.

import {button, element} from "./dom.js";
import {go} from "./query.js";
import {withEnding} from "./query_edit.js";
import {safeText} from "./text.js";

const BLANK = "<*>";

/**
 * A regular expression, since a pattern has one space for any white space, and none before a
 * value of JSON.
 * @param {string[]} texts what stands around the pattern's varying parts
 * @param {number} place of the part that becomes the field `value`
 */
function extractStage(texts, place) {
    const escaped = texts.map(text =>
        text
            .replace(/["\\^$.|?*+()[{]/g, "\\$&")
            .replace(/ /g, "\\s+")
            .replace(/":$/, "$&\\s*"),
    );
    const before = escaped.slice(0, place + 1).join(".+?");
    // The last part must not end early, as at the first stop of "1.2.3.".
    const end = place === texts.length - 2 ? "(?!\\S)" : "";
    return `extract ~ "(?s)^\\s*${before}(?<value>.+?)${escaped[place + 1]}${end}"`;
}

/**
 * @param {string} pattern
 * @param {string} query the one that finds the pattern's records
 */
export function patternParts(pattern, query) {
    const texts = pattern.split(BLANK);
    /** @param {number} place */
    function part(place) {
        const made = button("plain blank", BLANK, () =>
            go({filter: withEnding(query, extractStage(texts, place), "stats count by value")}),
        );
        made.title = "Count the values that stand here";
        return made;
    }
    const parts = texts.flatMap((text, i) => [i ? part(i - 1) : "", safeText(text, Infinity)]);
    return element("span", "", ...parts);
}

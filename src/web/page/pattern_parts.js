// A pattern in a table. A click on one of its varying parts counts the values that stand there.

import {button, element} from "./dom.js";
import {go} from "./query.js";
import {withEnding} from "./query_edit.js";
import {safeText} from "./text.js";

const BLANK = "<*>";
/** As many as `extract` takes. */
const MOST_HOLES = 64;

/**
 * @param {string[]} texts what stands around the pattern's varying parts
 * @param {number} place of the part that becomes the field `value`
 */
function extractStage(texts, place) {
    const escaped = texts.map(text => text.replace(/["\\]/g, "\\$&").replace(/[{}]/g, "$&$&"));
    return `extract "${escaped.slice(0, place + 1).join("{_}")}{value}${escaped[place + 1]}"`;
}

/**
 * @param {string} pattern
 * @param {string} query the one that finds the pattern's records
 */
export function patternParts(pattern, query) {
    const texts = pattern.split(BLANK);
    /** @param {number} place */
    function part(place) {
        if (place >= MOST_HOLES) return BLANK;
        const made = button("plain blank", BLANK, () =>
            go({filter: withEnding(query, extractStage(texts, place), "stats count by value")}),
        );
        made.title = "Count the values that stand here";
        return made;
    }
    const parts = texts.flatMap((text, i) => [i ? part(i - 1) : "", safeText(text, Infinity)]);
    return element("span", "", ...parts);
}

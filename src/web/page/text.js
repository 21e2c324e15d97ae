// A sender's text, shown so that it can neither hide nor reorder anything.

import {element} from "./dom.js";
import {count} from "./format.js";

/** Controls, direction marks and other invisible characters; but not tab or the emoji selector. */
export const INVISIBLE =
    /(?!\t|\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** @param {string} character */
function spell(character) {
    if (character === "\n") return "\\n";
    const code = Number(character.codePointAt(0));
    const hex = code.toString(16);
    return code < 0x80 ? `\\x${hex.padStart(2, "0")}` : `\\u{${hex}}`;
}

/**
 * For an attribute or a title, which cannot hold marks.
 * @param {string} text
 */
export function plainText(text) {
    return text.slice(0, 200).replace(INVISIBLE, spell);
}

/**
 * Invisible characters are spelled out and marked, so they differ from the same spelling typed.
 * @param {string} text
 * @param {number} limit the length past which the rest is only counted
 */
export function safeText(text, limit = 200) {
    const shown = text.slice(0, limit).replace(/[\ud800-\udbff]$/, "");
    const made = element("bdi", "");
    made.dir = "ltr";
    let done = 0;
    for (const match of shown.matchAll(INVISIBLE)) {
        const mark = element(
            "span",
            match[0] === "\n" ? "escape newline" : "escape",
            spell(match[0]),
        );
        made.append(shown.slice(done, match.index), mark);
        done = Number(match.index) + match[0].length;
    }
    made.append(shown.slice(done));
    if (shown.length < text.length)
        made.append(element("span", "escape", `… ${count(text.length - shown.length)} more`));
    return made;
}

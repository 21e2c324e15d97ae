// A message or a value in full. It may be megabytes, so it is shown a part at a time.

import {button, element, offerMore} from "./dom.js";
import {counted} from "./format.js";
import {safeText} from "./text.js";

/** Longer text, or text of several lines, gets the record's whole width and a way to copy it. */
const SHORT = 200;

/** @param {string} text */
export const isLong = text => text.length > SHORT || text.includes("\n");

/**
 * The page need not be served over HTTPS, and then it has no navigator.clipboard.
 * @param {string} text
 */
function copy(text) {
    /** @param {ClipboardEvent} event */
    const fill = event => {
        event.clipboardData?.setData("text/plain", text);
        event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return isCopied;
}

/**
 * Real line breaks, so that a selection is copied with them.
 * @param {string} text
 */
const lines = text =>
    text.split(/(\r?\n)/).map((part, i) => (i % 2 ? part : safeText(part, Infinity)));

/**
 * @param {string} text
 * @param {string} className of the element that holds the text
 * @param {number} firstPart its length; each further part doubles what is shown
 */
export function longText(text, className, firstPart) {
    const shown = element("p", className);
    let end = 0;
    const showPart = () => {
        const start = end;
        end = Math.min(start + Math.max(start, firstPart), text.length);
        // A pair of surrogates, or a CR and its LF, stay together.
        if (/[\udc00-\udfff\n]/.test(text.charAt(end))) end++;
        for (const line of lines(text.slice(start, end))) shown.append(line);
        offerMore(more, end < text.length ? counted(text.length - end, "character") : "");
    };
    const more = button("plain", "", showPart);
    const copier = button("plain copy", "Copy", () => {
        copier.textContent = copy(text) ? "Copied" : "Not copied; select the text";
    });
    showPart();
    return element("div", "long-text", ...(isLong(text) ? [copier, shown, more] : [shown]));
}

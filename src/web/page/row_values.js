// The values in rows as people read them, with their units.

import {element} from "./dom.js";
import {bytes, clock, day} from "./format.js";
import {safeText} from "./text.js";

/** @typedef {import("./api.js").Column} Column */

export const CELL_LIMIT = 1000;
const LARGE = new Intl.NumberFormat("en", {maximumFractionDigits: 3});
const SMALL = new Intl.NumberFormat("en", {maximumSignificantDigits: 3});
const SHORT = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
/** @type {Record<string, string>} */
const SYMBOLS = {milliseconds: " ms", bytes: " B"};

/**
 * A number that JavaScript would round comes as text. Anything else gives NaN.
 * @param {unknown} value
 */
export const asNumber = value => (value === null || value === "" ? NaN : Number(value));

/**
 * @param {number} number
 * @param {string} [unit]
 */
export function shortQuantity(number, unit = "") {
    if (unit === "bytes" && number >= 1) return bytes(number);
    if (unit === "milliseconds" && number >= 1000) return `${SHORT.format(number / 1000)} s`;
    return SHORT.format(number) + (SYMBOLS[unit] || "");
}

/**
 * @param {string | number | null} value
 * @param {Column} column
 * @returns {import("./dom.js").Child}
 */
export function valueIn(value, {name, role, unit = ""}) {
    if (role === "mark") return value ? element("mark", "", name) : "";
    if (value === null) return element("span", "muted", "–");
    if (role === "group" || role === "example") return safeText(`${value}`, CELL_LIMIT);
    const number = asNumber(value);
    // Only times are results that are no numbers.
    if (Number.isNaN(number)) {
        const time = Date.parse(`${value}`);
        return `${day(time)} ${clock(time, time % 1000 ? 1 : 1000)}`;
    }
    const isTooLong = Math.abs(number) > Number.MAX_SAFE_INTEGER;
    const text = isTooLong ? value : (Math.abs(number) < 1 ? SMALL : LARGE).format(number);
    return `${text}${SYMBOLS[unit] || ""}`;
}

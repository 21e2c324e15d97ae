// The fields that are chosen as columns of the list. They are kept in the address.

import {button, element, find, refill} from "./dom.js";
import {currentQuery, go} from "./query.js";
import {plainText, safeText} from "./text.js";

/** Commas part the names, and one within a name has a backslash before it. */
export const chosenColumns = () =>
    Array.from(currentQuery().columns.match(/(?:\\,|[^,])+/g) || [], name =>
        name.replace(/\\,/g, ","),
    );

/**
 * A key goes without its prefix, unless it could then be taken for a part of the header.
 * @param {string} name
 */
export const shortName = name =>
    name.replace(
        /^fields\.(?!(time|received|host|app|pid|msgid|severity|facility|message|peer|input|)$)/,
        "",
    );

/** @param {string} name */
function toggle(name) {
    const chosen = chosenColumns();
    const names = chosen.includes(name) ? chosen.filter(old => old !== name) : [...chosen, name];
    go({columns: names.map(each => each.replace(/,/g, "\\,")).join(",")});
}

/** @param {string} name */
export function columnButton(name) {
    const made = button("plain", "Column", () => toggle(name));
    made.title = `Show ${plainText(name)} in the list`;
    made.setAttribute("aria-pressed", `${chosenColumns().includes(name)}`);
    return made;
}

export function showColumnHeads() {
    const heads = chosenColumns().map(name => {
        const remove = button("plain", "×", () => toggle(name));
        remove.setAttribute("aria-label", `Remove the column ${plainText(name)}`);
        return element("span", "", safeText(shortName(name)), remove);
    });
    refill(find("chosen-heads", HTMLElement), heads);
}

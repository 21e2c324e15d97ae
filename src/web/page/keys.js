// The shortcuts that work anywhere but in a box. index.html lists them under Help.

import {find} from "./dom.js";
import {filterBox} from "./filter_box.js";
import {showHelp} from "./help.js";
import {visit} from "./links.js";
import {moveFocus} from "./record_list.js";

/** @param {string} id */
function press(id) {
    const control = find(id, HTMLElement);
    if (control.offsetParent) control.click();
}

/** @type {Record<string, () => void>} */
const ANYWHERE = {
    "/": () => {
        if (!filterBox.offsetParent) visit({view: ""});
        filterBox.focus();
    },
    "?": showHelp,
    s: () => visit({view: "status"}),
    r: () => press("records-tab"),
    a: () => press("make-alert"),
    "-": () => press("zoom-out"),
    l: () => press("live"),
    p: () => press("pause"),
    j: () => moveFocus(1),
    k: () => moveFocus(-1),
};

/** @type {Record<string, () => void>} */
const ON_A_RECORD = {...ANYWHERE, ArrowDown: ANYWHERE.j, ArrowUp: ANYWHERE.k};

/** @param {KeyboardEvent} event */
export function takeKey(event) {
    const {target, key} = event;
    if (event.ctrlKey || event.altKey || event.metaKey || !(target instanceof Element)) return;
    // A box or a menu takes letters for itself, so Escape is the way back to the shortcuts.
    if (key === "Escape" && target.matches("main :is(input, select)"))
        /** @type {HTMLElement} */ (target).blur();
    const action = (target.matches("summary") ? ON_A_RECORD : ANYWHERE)[key];
    if (action && !target.closest("input, select, dialog[open]")) {
        event.preventDefault();
        action();
    }
}

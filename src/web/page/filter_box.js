// The filter box. The server checks what is typed, so there is only one parser.

import {asApiError, ask} from "./api.js";
import {element, find} from "./dom.js";
import {rememberQuery} from "./recent.js";
import {safeText} from "./text.js";

/** Long enough that a term being typed is not called a mistake. */
const TYPING_PAUSE_MS = 700;
const CHARACTERS_AROUND = 40;

export const filterBox = find("filter", HTMLInputElement);
const mistake = find("mistake", HTMLElement);
let typingTimer = 0;

/**
 * The filter, with a mark on the word at the column.
 * @param {string} filter
 * @param {number} column counts code points from 1
 */
function pointAt(filter, column) {
    const characters = Array.from(filter);
    const start = Math.max(0, column - 1 - CHARACTERS_AROUND);
    const rest = characters.slice(column - 1, column - 1 + CHARACTERS_AROUND).join("");
    const [word] = rest.split(/(?!^)[\s()]/);
    return element(
        "code",
        "",
        start ? "…" : "",
        safeText(characters.slice(start, column - 1).join("")),
        element("mark", "", safeText(word || " ")),
        safeText(rest.slice(word.length)),
    );
}

/** @param {Node[]} explanation */
function showMistake(...explanation) {
    mistake.replaceChildren(...explanation);
    mistake.hidden = !explanation.length;
    filterBox.setAttribute("aria-invalid", `${!mistake.hidden}`);
}

/**
 * Shows any mistake, if the box still holds that filter.
 * @param {string} filter
 * @returns {Promise<{column: number, givesRows: boolean}>} the mistake's column is 0 if there is
 *     none. Also if the server cannot say, which the search then reports.
 */
export async function checkFilter(filter) {
    clearTimeout(typingTimer);
    const answer = filter ? await ask("check", {filter}).catch(asApiError) : {};
    const column = answer.ok === false ? answer.column || 1 : 0;
    if (filterBox.value === filter)
        showMistake(...(column ? [pointAt(filter, column), safeText(answer.error, 1000)] : []));
    return {column, givesRows: Boolean(answer.rows)};
}

/**
 * Gives the typed filter; or null, with the caret put at its mistake.
 * @returns {Promise<string | null>}
 */
export async function acceptFilter() {
    const filter = filterBox.value;
    const {column} = await checkFilter(filter);
    if (!column) {
        rememberQuery(filter.trim());
        return filter.trim();
    }
    if (filterBox.value === filter) {
        const offset = Array.from(filter)
            .slice(0, column - 1)
            .join("").length;
        filterBox.focus();
        filterBox.setSelectionRange(offset, offset);
    }
    return null;
}

filterBox.addEventListener("input", () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(() => {
        // A query that is being completed is only unfinished.
        if (filterBox.getAttribute("aria-expanded") === "true") showMistake();
        else checkFilter(filterBox.value);
    }, TYPING_PAUSE_MS);
});

// The list under the filter box. Nothing in it is chosen until an arrow key says so, which leaves
// typing, Enter and Tab as they are in any box.

import {element, find} from "./dom.js";
import {forgetQueries, recentQueries} from "./recent.js";
import {suggest} from "./suggestions.js";
import {safeText} from "./text.js";

/** @typedef {import("./suggestions.js").Suggestion} Suggestion */

/** Fast typing asks the server nothing. */
const PAUSE_MS = 80;
const MOST_WORDS = 50;
const MOST_RECENT = 6;
const MOST_RECENT_WHILE_TYPING = 3;
const FORGET = {label: "Forget recent queries", hint: "", query: "", caret: 0};

const box = find("filter", HTMLInputElement);
const popup = find("completion", HTMLElement);
const list = find("suggestions", HTMLElement);

/** @type {Suggestion[]} */
let offered = [];
/** A place in `offered`, or -1. */
let chosen = -1;
/** Changes whenever an answer that is on its way becomes stale. */
let turn = 0;

/** @param {number} place */
function choose(place) {
    chosen = place;
    Array.from(list.children, (row, i) => row.setAttribute("aria-selected", `${i === place}`));
    popup.classList.toggle("choosing", place >= 0);
    if (place < 0) return box.removeAttribute("aria-activedescendant");
    box.setAttribute("aria-activedescendant", list.children[place].id);
    list.children[place].scrollIntoView({block: "nearest"});
}

/** @param {Suggestion[]} suggestions */
function show(suggestions) {
    const kept = suggestions.findIndex(({query}) => query === offered[chosen]?.query);
    offered = suggestions;
    list.replaceChildren(
        ...offered.map((suggestion, i) => {
            const hint = element("span", "muted", suggestion.hint);
            const kind = suggestion === FORGET ? "forget" : "";
            const row = element("li", kind, safeText(suggestion.label), hint);
            row.id = `suggestion-${i}`;
            row.setAttribute("role", "option");
            row.addEventListener("click", () => take(suggestion));
            return row;
        }),
    );
    popup.hidden = !offered.length;
    list.scrollTop = 0;
    box.setAttribute("aria-expanded", `${!popup.hidden}`);
    choose(kept);
}

function close() {
    turn++;
    show([]);
}

/** @param {string} typed */
function recentLike(typed) {
    return recentQueries()
        .filter(query => query !== typed && query.toLowerCase().includes(typed.toLowerCase()))
        .slice(0, typed ? MOST_RECENT_WHILE_TYPING : MOST_RECENT)
        .map(query => ({label: query, hint: "recent", query, caret: query.length}));
}

async function offer() {
    const mine = ++turn;
    choose(-1);
    await new Promise(resolve => setTimeout(resolve, PAUSE_MS));
    if (mine !== turn) return;
    const typed = box.value.trim();
    const words = (await suggest(box.value, box.selectionEnd || 0)).slice(0, MOST_WORDS);
    if (mine !== turn) return;
    const recent = recentLike(typed);
    show(typed ? [...words, ...recent] : [...recent, ...words, ...(recent.length ? [FORGET] : [])]);
}

/** @param {Suggestion} suggestion */
function take(suggestion) {
    close();
    if (suggestion === FORGET) return forgetQueries();
    // Unlike setting the value, this can be undone, and it scrolls to the caret.
    const {query, caret} = suggestion;
    const tail = query.slice(caret);
    box.setSelectionRange(0, box.value.length - (box.value.endsWith(tail) ? tail.length : 0));
    document.execCommand("insertText", false, query.slice(0, caret));
    if (box.value !== query) box.value = query;
    box.setSelectionRange(caret, caret);
    if (suggestion.hint === "recent") close();
    else offer();
}

/** @param {KeyboardEvent} event */
function takeKey(event) {
    const {key} = event;
    if (event.isComposing) return;
    const picked = offered[chosen];
    if (key === "ArrowDown" || key === "ArrowUp" || (key === " " && event.ctrlKey)) {
        // The round of the choices passes through the box itself.
        const places = offered.length + 1;
        if (popup.hidden) offer();
        else choose(((chosen + 1 + (key === "ArrowUp" ? places - 1 : 1)) % places) - 1);
    } else if (picked && (key === "Enter" || (key === "Tab" && !event.shiftKey))) {
        take(picked);
        if (key === "Enter" && picked.hint === "recent") return; // The form then runs it.
    } else if (key === "Escape" && !popup.hidden) {
        close();
        event.stopPropagation();
    } else {
        if (/^(Enter|Escape|ArrowLeft|ArrowRight|Home|End)$/.test(key)) close();
        return;
    }
    event.preventDefault();
}

box.addEventListener("keydown", takeKey);
box.addEventListener("input", offer);
box.addEventListener("click", () => (box.value ? close() : offer()));
box.addEventListener("blur", close);
// A phone's Search key may send no Enter, and Back replaces what the box holds.
for (const type of ["submit", "popstate"]) addEventListener(type, close);
// The focus stays in the box.
popup.addEventListener("mousedown", event => event.preventDefault());

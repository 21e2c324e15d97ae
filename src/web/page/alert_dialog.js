// The dialog that turns the query in the box into an [alert] to paste.

import {alertLines, draftOf, whenOf} from "./alert_lines.js";
import {asApiError, ask} from "./api.js";
import {find} from "./dom.js";
import {acceptFilter} from "./filter_box.js";
import {plainText} from "./text.js";

const dialog = find("alert-dialog", HTMLDialogElement);
const form = find("alert-form", HTMLFormElement);
const lines = find("alert-lines", HTMLElement);
const remark = find("alert-remark", HTMLElement);
const copy = find("alert-copy", HTMLButtonElement);
const controls = {
    name: find("alert-name", HTMLInputElement),
    measure: find("alert-measure", HTMLSelectElement),
    relation: find("alert-relation", HTMLSelectElement),
    threshold: find("alert-threshold", HTMLInputElement),
    window: find("alert-window", HTMLInputElement),
    by: find("alert-by", HTMLInputElement),
};
const KEYS = /** @type {(keyof typeof controls)[]} */ (Object.keys(controls));

let plan = draftOf("");
/** A second click would fill the form in again while the user types in it. */
let isOpening = false;

/** What `logpond check` would say is wrong, or "". */
async function findMistake() {
    if (!controls.name.checkValidity()) return controls.name.title;
    const when = whenOf(plan.draft);
    const answer = await ask("check", {filter: plan.draft.query, when}).catch(asApiError);
    return answer.ok === false ? answer.error : "";
}

async function showLines() {
    const {measure, relation, threshold, window, by} = controls;
    window.disabled = by.disabled = !measure.value;
    relation.disabled = threshold.disabled = !measure.value || measure.value === "silent";
    for (const key of KEYS) plan.draft[key] = controls[key].value.trim();
    const text = (lines.textContent = alertLines(plan.draft));
    copy.textContent = "Copy";
    const mistake = await findMistake();
    if (lines.textContent !== text) return;
    const leftOut = plan.leftOut.map(stage => `| ${plainText(stage)}`).join(" ");
    remark.textContent = mistake || (leftOut && `An alert cannot do this part: ${leftOut}`);
    copy.disabled = Boolean(mistake);
}

async function open() {
    if (isOpening || dialog.open) return;
    isOpening = true;
    const query = await acceptFilter();
    isOpening = false;
    if (query === null) return;
    plan = draftOf(query);
    controls.measure.replaceChildren(
        ...(plan.draft.query ? [new Option("any record matches", "")] : []),
        ...plan.measures.map(name => new Option(plainText(name), name)),
        new Option("records stop coming", "silent"),
    );
    for (const key of KEYS) controls[key].value = plan.draft[key];
    showLines();
    dialog.showModal();
    controls.name.select();
}

find("make-alert", HTMLElement).addEventListener("click", open);
for (const type of ["input", "change"]) form.addEventListener(type, showLines);
form.addEventListener("submit", async event => {
    event.preventDefault();
    try {
        await navigator.clipboard.writeText(lines.textContent || "");
        copy.textContent = "Copied";
    } catch {
        getSelection()?.selectAllChildren(lines);
        remark.textContent = "The browser refuses to copy. The lines are selected for you to copy.";
    }
});

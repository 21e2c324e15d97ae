// The fields of the newest matches. Each opens to its commonest values.

import {asApiError, ask} from "./api.js";
import {columnButton, shortName} from "./columns.js";
import {button, element, find, refill} from "./dom.js";
import {count, counted, shortCount, sum} from "./format.js";
import {currentQuery, go} from "./query.js";
import {withStage} from "./query_edit.js";
import {partsOf} from "./query_text.js";
import {fieldWord, isNameable, stageButton} from "./terms.js";
import {plainText, safeText} from "./text.js";
import {amount, countButtons, valueItems} from "./top_values.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {number} count
 * @property {number} distinct
 * @property {boolean} numeric
 * @property {{value: string, count: number}[]} values
 *
 * @typedef {{records: number, sample: boolean, fields: Field[]}} Fields
 */

const SHOWN = 40;
const EXTRACTORS = {pairs: "key=value", access: "access", json: "JSON"};

const list = find("field-list", HTMLElement);
const remark = find("field-remark", HTMLElement);
const finder = find("field-finder", HTMLInputElement);
const toggle = find("field-toggle", HTMLElement);

/** @type {Fields} */
let shown = {records: 0, sample: false, fields: []};
let interval = "";
/** The names of the fields that are open, which stay so from one query to the next. */
const opened = new Set();

/**
 * A count within a sample would mislead, so a share is shown.
 * @param {number} records
 * @param {number} whole
 */
function measure(records, whole) {
    const share = (100 * records) / whole;
    const text = share < 1 ? "<1%" : share > 99 && share < 100 ? ">99%" : `${Math.round(share)}%`;
    return shown.sample ? text : shortCount(records);
}

/** @param {Field} field */
function details({name, numeric, values, count: records}) {
    const word = fieldWord(name);
    const others = Math.max(0, records - sum(values.map(value => value.count)));
    const actions = [columnButton(name), ...countButtons(name, interval)];
    if (numeric)
        actions.push(
            stageButton("Average", `stats avg(${word}) every ${interval}`),
            stageButton("Percentiles", `stats p50(${word}), p95(${word}) every ${interval}`),
        );
    return [
        element("ul", "", ...valueItems(name, {values, others}, part => measure(part, records))),
        element("p", "actions", ...actions),
    ];
}

/** @param {Field} field */
function item(field) {
    const {name} = field;
    const share = amount(measure(field.count, shown.records));
    const label = element("span", "", safeText(shortName(name)), share);
    const head = button("field-name", label, () => {
        if (!opened.delete(name)) opened.add(name);
        draw();
    });
    head.title = `${plainText(name)}: ${counted(field.distinct, "different value")}`;
    head.setAttribute("aria-expanded", `${opened.has(name)}`);
    return element("div", "field", head, ...(opened.has(name) ? details(field) : []));
}

function extractButtons() {
    const {records} = partsOf(currentQuery().filter);
    return Object.entries(EXTRACTORS).flatMap(([word, label]) => {
        const stage = `extract ${word}`;
        const made = button("plain", label, () =>
            go({filter: withStage(currentQuery().filter, stage)}),
        );
        made.title = `Find fields in the messages: | ${stage}`;
        return records.includes(stage) ? [] : made;
    });
}

/** @param {Field} field */
const isKey = ({name}) => Number(name.startsWith("fields."));

function draw() {
    // Hosts and apps have lists of their own, which count every match.
    const fields = shown.fields
        .filter(({name}) => name !== "host" && name !== "app" && isNameable(name))
        .sort((a, b) => isKey(b) - isKey(a));
    finder.hidden = fields.length <= SHOWN / 2;
    const sought = finder.hidden ? "" : finder.value.toLowerCase();
    const found = fields.filter(({name}) => shortName(name).toLowerCase().includes(sought));
    const items = found.slice(0, SHOWN).map(item);
    if (found.length > SHOWN)
        items.push(element("div", "others", `and ${count(found.length - SHOWN)} more`));
    refill(list, items);
    refill(find("extractors", HTMLElement), extractButtons());
}

/**
 * @param {Fields} answer
 * @param {string} text
 */
function show(answer, text) {
    shown = answer;
    remark.replaceChildren(safeText(text));
    list.classList.remove("stale");
    draw();
}

/** The old fields stay, dimmed, until those of the new query replace them. */
export const dimFields = () => list.classList.add("stale");

export const clearFields = (reason = "") => show({records: 0, sample: false, fields: []}, reason);

/**
 * @param {import("./api.js").Parameters} parameters
 * @param {string} every the interval of a chart
 * @param {AbortSignal} signal
 */
export async function showFields(parameters, every, signal) {
    try {
        /** @type {Fields} */
        const answer = await ask("fields", {...parameters, timeout: "2s"}, signal);
        interval = every;
        const sample = `Sample: newest ${counted(answer.records, "record")}`;
        show(answer, answer.sample ? sample : "");
    } catch (caught) {
        const error = asApiError(caught);
        if (!signal.aborted) clearFields(`Not listed: ${error.message}`);
    }
}

// On a narrow screen the open list would keep the new answer out of view.
addEventListener("popstate", () => toggle.setAttribute("aria-expanded", "false"));
finder.addEventListener("input", draw);
toggle.addEventListener("click", () =>
    toggle.setAttribute("aria-expanded", `${toggle.getAttribute("aria-expanded") !== "true"}`),
);

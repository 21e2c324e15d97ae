// The view of alerts, sinks, senders and inputs. Whatever needs attention comes first.

import {element, find} from "./dom.js";
import {showAlerts} from "./firing_list.js";
import {MINUTE, SECOND, bytes, count, counted, duration, sum} from "./format.js";
import {link} from "./links.js";
import {keyed, patch} from "./patch.js";
import {term} from "./terms.js";
import {safeText} from "./text.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./dom.js").Child} Child
 */

const SHORTEST_SILENCE = 5 * MINUTE;
const USUAL_GAPS_IN_SILENCE = 10;
const MOST_SENDERS = 200;

/**
 * @param {Status} status
 * @param {string | null} time
 */
const age = (status, time) => Date.parse(status.now) - Date.parse(time || status.started);

/**
 * Quiet for much longer than is usual for this sender.
 * @param {Status} status
 * @param {import("./api.js").Sender} sender
 */
export function isSilent(status, sender) {
    const silence = age(status, sender.last_heard);
    const usualGap = (age(status, status.started) - silence) / Math.max(1, sender.records);
    return silence > Math.max(SHORTEST_SILENCE, USUAL_GAPS_IN_SILENCE * usualGap);
}

/** @param {Child} content */
const cell = content => element("td", "", content);

/** @param {string} text */
const numberCell = text => element("td", text === "0" ? "number muted" : "number", text);

/** @param {string} state */
const stateCell = state => cell(element("span", "state", state));

/**
 * @param {string} className
 * @param {Child[]} content
 */
function wideRow(className, ...content) {
    const wide = element("td", "", element("p", "", ...content));
    wide.colSpan = 9;
    return element("tr", `remark ${className}`, wide);
}

/**
 * @param {Status} status
 * @param {import("./api.js").Traffic} traffic
 */
function trafficCells(status, traffic) {
    return [
        traffic.last_heard ? `${duration(age(status, traffic.last_heard))} ago` : "never",
        count(traffic.records),
        bytes(traffic.bytes),
        count(traffic.connections),
    ].map(numberCell);
}

/**
 * @param {Status} status
 * @param {import("./api.js").SinkStorage} storage
 */
function describeStorage(status, storage) {
    const parts = [`It stores ${counted(storage.records, "record")} in ${bytes(storage.bytes)}.`];
    if (storage.oldest) {
        parts.push(`The oldest was received ${duration(age(status, storage.oldest))} ago.`);
    }
    if (storage.reach_seconds) {
        const reach = duration(storage.reach_seconds * SECOND);
        parts.push(`At today's rate it will reach back ${reach}.`);
    }
    return parts.join(" ");
}

/** @param {Status} status */
function sinkRows(status) {
    const sinks = [...status.sinks].sort(
        (a, b) => Number(a.state === "ok") - Number(b.state === "ok"),
    );
    return sinks.flatMap(sink => {
        const tone = sink.state === "ok" ? "good" : sink.state === "stuck" ? "bad" : "doubtful";
        const waited = sink.backlog ? duration(sink.oldest_waiting_seconds * SECOND) : "";
        const row = element(
            "tr",
            tone,
            cell(safeText(sink.name)),
            stateCell(sink.state),
            cell(sink.type || ""),
            ...[sink.delivered, sink.filtered, sink.backlog].map(count).map(numberCell),
            numberCell(waited),
            numberCell(count(sink.skipped)),
            numberCell(count(sink.set_aside)),
        );
        const rows = [row];
        if (sink.storage) rows.push(wideRow("", describeStorage(status, sink.storage)));
        if (sink.last_error) {
            const when = `${duration(age(status, sink.last_error_time))} ago: `;
            rows.push(wideRow(tone, when, safeText(sink.last_error, 1000)));
        }
        if (sink.held_aside) {
            const held = `It holds ${counted(sink.held_aside, "record")} set aside; see `;
            rows.push(wideRow("doubtful", held, safeText(`logpond refused ${sink.name}`)));
        }
        return rows.map(made => keyed(sink.name, made));
    });
}

/** @param {Status} status */
function senderRows(status) {
    const senders = [
        ...status.senders.filter(sender => isSilent(status, sender)),
        ...status.senders.filter(sender => !isSilent(status, sender)),
    ];
    const rows = senders.slice(0, MOST_SENDERS).map(sender => {
        const silent = isSilent(status, sender);
        const address = link("", safeText(sender.peer || "local"), {
            view: "",
            filter: term("peer", "=", sender.peer),
            ...(silent ? {since: "all", until: ""} : {}),
        });
        const row = element(
            "tr",
            silent ? "doubtful" : "good",
            cell(address),
            stateCell(silent ? "silent" : "active"),
            ...trafficCells(status, sender),
        );
        return keyed(sender.peer, row);
    });
    if (senders.length > MOST_SENDERS)
        rows.push(
            wideRow(
                "",
                `And ${count(senders.length - MOST_SENDERS)} more; see logpond status --json.`,
            ),
        );
    return rows.length ? rows : [wideRow("", "Nothing has been sent since the server started.")];
}

/** @param {Status} status */
function figures(status) {
    /** @type {(name: string, value: string, remark: string, tone?: string) => Node} */
    const figure = (name, value, remark, tone = "") =>
        element(
            "div",
            tone,
            element("dt", "", name),
            element("dd", "figure", value),
            element("dd", "muted", remark),
        );
    const losses = Object.entries(status.losses).filter(([, number]) => number);
    const causes = losses.map(([cause, number]) => `${count(number)} ${cause.replace(/_/g, " ")}`);
    return [
        figure("Received", count(status.received), "since the start"),
        figure(
            "Spool",
            bytes(status.spool.bytes),
            `of ${bytes(status.spool.size)}`,
            status.not_reading ? "bad" : "",
        ),
        figure(
            "Losses",
            count(sum(Object.values(status.losses))),
            causes.join(", ") || "none",
            losses.length ? "doubtful" : "",
        ),
        figure("Running for", duration(age(status, status.started)), `version ${status.version}`),
    ];
}

/**
 * Each cell gets its column's name, which a narrow screen shows in place of the table's head.
 * @param {string} id
 * @param {HTMLTableRowElement[]} rows
 */
function fillTable(id, rows) {
    const body = find(id, HTMLElement);
    const heads = body.closest("table")?.querySelectorAll("th") || [];
    for (const {cells} of rows)
        Array.from(cells, (made, i) => (made.dataset.label = heads[i].textContent?.trim()));
    patch(body, rows);
}

/** @param {Status} status */
export function showStatus(status) {
    patch(find("figures", HTMLElement), figures(status));
    patch(
        find("warnings", HTMLElement),
        status.warnings.map(warning => element("p", "", safeText(warning.text, 1000))),
    );
    showAlerts(status);
    const noSinks = [wideRow("", "There are no sinks.")];
    fillTable("sinks", status.sinks.length ? sinkRows(status) : noSinks);
    fillTable("senders", senderRows(status));
    fillTable(
        "inputs",
        status.inputs.map(input =>
            element(
                "tr",
                "",
                cell(safeText(input.name)),
                cell(safeText(input.listen.join(" "), 1000)),
                ...trafficCells(status, input),
            ),
        ),
    );
}

// Keeps asking the server how it is, and says so at the top of every view.

import {asApiError, ask} from "./api.js";
import {element, find} from "./dom.js";
import {SECOND, counted, shortCount} from "./format.js";
import {link} from "./links.js";
import {keyed, patch} from "./patch.js";
import {isSilent} from "./status_view.js";

/** @typedef {import("./api.js").Status} Status */

const POLL_MS = 2000;

const banner = find("banner", HTMLElement);
const health = find("health", HTMLElement);

/** @param {string} text */
function showBanner(text) {
    if (banner.textContent !== text) banner.textContent = text;
    banner.hidden = !text;
}

/**
 * @param {Status} status
 * @param {Status | null} previous
 */
function showHealth(status, previous) {
    const stuck = status.sinks.filter(sink => sink.state === "stuck").length;
    const silent = status.senders.filter(sender => isSilent(status, sender)).length;
    const firing = status.alerts.filter(alert => alert.firing).length;
    /** @type {Node[]} */
    const parts = [];
    if (previous && previous.started === status.started) {
        const seconds = (Date.parse(status.now) - Date.parse(previous.now)) / SECOND;
        const rate = Math.ceil((status.received - previous.received) / seconds);
        parts.push(element("span", "rate", `${shortCount(rate)} records/s`));
    }
    /** @type {(tone: string, number: number, noun: string, state: string, part: string) => void} */
    const sign = (tone, number, noun, state, part) => {
        const text = `${counted(number, noun)} ${state}`.trim();
        if (number) parts.push(keyed(part, link(`state ${tone}`, text, {view: "status"}, part)));
    };
    sign("doubtful", silent, "sender", "silent", "senders-part");
    sign("doubtful", status.warnings.length, "warning", "", "warnings");
    sign("bad", firing, "alert", "firing", "alerts-part");
    sign("bad", stuck, "sink", "stuck", "sinks-part");
    if (!stuck && !status.not_reading && !silent && !firing)
        parts.push(element("span", "state good", "healthy"));
    patch(health, parts);
    showBanner(status.not_reading ? `The server has stopped reading: ${status.not_reading}` : "");
}

/** @param {import("./api.js").ApiError} error */
function showFailure(error) {
    patch(health, [element("span", "state bad", "not connected")]);
    showBanner(
        error.code === "no-token"
            ? "The token is no longer right. Run logpond web, and open the address that it prints."
            : "The server does not answer. This page will carry on when it is back.",
    );
}

/**
 * Never ends. A hidden tab asks nothing.
 * @param {(status: Status, isBack: boolean) => void} report
 */
export async function watchHealth(report) {
    /** @type {Status | null} */
    let previous = null;
    let hasFailed = false;
    for (;;) {
        try {
            /** @type {Status} */
            const status = await ask("status", {});
            showHealth(status, previous);
            report(status, hasFailed);
            previous = status;
            hasFailed = false;
        } catch (error) {
            showFailure(asApiError(error));
            hasFailed = true;
        }
        await new Promise(resolve => setTimeout(() => requestAnimationFrame(resolve), POLL_MS));
    }
}

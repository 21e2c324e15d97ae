// Keeps asking the server how it is, and says so at the top of every view.

import {asApiError, ask} from "./api.js";
import {element, find, refill} from "./dom.js";
import {SECOND, counted, shortCount} from "./format.js";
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
    const parts = [];
    if (previous && previous.started === status.started) {
        const seconds = (Date.parse(status.now) - Date.parse(previous.now)) / SECOND;
        const rate = Math.ceil((status.received - previous.received) / seconds);
        parts.push(element("span", "rate", `${shortCount(rate)} records/s`));
    }
    if (silent)
        parts.push(element("span", "state doubtful", `${counted(silent, "sender")} silent`));
    if (status.warnings.length)
        parts.push(element("span", "state doubtful", counted(status.warnings.length, "warning")));
    if (stuck) parts.push(element("span", "state bad", `${counted(stuck, "sink")} stuck`));
    else if (!status.not_reading && !silent) parts.push(element("span", "state good", "healthy"));
    refill(health, parts);
    showBanner(status.not_reading ? `The server has stopped reading: ${status.not_reading}` : "");
}

/** @param {import("./api.js").ApiError} error */
function showFailure(error) {
    refill(health, [element("span", "state bad", "not connected")]);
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

// The alerts in the status view. Each group that is firing opens its records, if a sink gets them.

import {element, find} from "./dom.js";
import {HOUR, count, counted, duration, iso} from "./format.js";
import {link} from "./links.js";
import {keyed, patch} from "./patch.js";
import {safeText} from "./text.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./api.js").Alert} Alert
 */

/**
 * @param {Status} status
 * @param {Alert} alert
 * @param {import("./api.js").FiringGroup} firing
 */
function groupLine(status, alert, firing) {
    const values = Object.entries(firing.group).flatMap(([name, value]) => [
        element("span", "muted", safeText(name), " "),
        value ? safeText(value) : element("i", "", "none"),
        " ",
    ]);
    // A silence is explained by what came before it.
    const isSilence = /^silent\b/i.test(alert.when);
    const since = isSilence ? iso(Date.parse(firing.from) - HOUR) : firing.from;
    // An alert goes by the time of receipt, so a sender's wrong clock must not hide its records.
    const records = {view: "", filter: firing.query, since, until: "", by: "received", live: ""};
    const label = element("code", "", ...(values.length ? values : ["all its records"]));
    const line = alert.searchable
        ? link("firing", label, records)
        : element("div", "firing", label);
    const age = duration(Date.parse(status.now) - Date.parse(firing.since));
    const size = isSilence ? "" : `${counted(firing.count, "record")}, `;
    line.append(element("span", "muted", `${size}firing for ${age}`));
    return keyed(JSON.stringify(firing.group), line);
}

/**
 * @param {Status} status
 * @param {Alert} alert
 */
function alertCard(status, alert) {
    const state = alert.firing > 1 ? `${count(alert.firing)} firing` : "firing";
    const head = element(
        "p",
        "",
        element("strong", "", alert.name),
        element("span", "state", alert.firing ? state : "quiet"),
        element("code", "muted", safeText(alert.when || alert.query, 1000)),
    );
    const more = alert.firing - alert.groups.length;
    const remarks = [
        more > 0 && `And ${count(more)} more.`,
        alert.full && "It has reached its limit of memory, and has dropped some groups.",
    ].flatMap(text => (text ? [element("p", "muted", text)] : []));
    const groups = alert.groups.map(group => groupLine(status, alert, group));
    const tone = alert.firing ? "bad" : alert.full ? "doubtful" : "good";
    return keyed(alert.name, element("li", tone, head, ...groups, ...remarks));
}

/** @param {Status} status */
export function showAlerts(status) {
    const alerts = [...status.alerts].sort((a, b) => Number(!a.firing) - Number(!b.firing));
    const none = "There are none. Under Records, the Alert button makes one from a query.";
    const cards = alerts.map(alert => alertCard(status, alert));
    patch(
        find("alerts", HTMLElement),
        cards.length ? cards : [element("li", "", element("p", "muted", none))],
    );
}

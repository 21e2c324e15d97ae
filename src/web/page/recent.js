// The queries that were last run from the box, newest first. They stay in this browser.

const KEY = "recent-queries";
const MOST = 50;

/** @returns {string[]} */
export function recentQueries() {
    try {
        return (localStorage.getItem(KEY) || "").split("\n").filter(Boolean);
    } catch {
        return []; // The user has forbidden storage.
    }
}

/** @param {string[]} queries */
function keep(queries) {
    try {
        localStorage.setItem(KEY, queries.slice(0, MOST).join("\n"));
    } catch {
        // Storage is forbidden or full, and searching must work all the same.
    }
}

/** @param {string} query */
export function rememberQuery(query) {
    if (query) keep([query, ...recentQueries().filter(other => other !== query)]);
}

export const forgetQueries = () => keep([]);

// Fits the stage that a click wrote for one range of time to the next range.

import {ask} from "./api.js";
import {intervalIn, patternsStage, withEnding, withInterval} from "./query_edit.js";
import {partsOf} from "./query_text.js";
import {intervalFor} from "./time_axis.js";

/** @typedef {import("./api.js").Parameters} Parameters */

/**
 * Only the server knows where an open range begins, and a count says so however soon it stops.
 * @param {Parameters} search
 * @param {AbortSignal} signal
 */
const intervalOf = (search, signal) =>
    ask("summary", {...search, buckets: 2, timeout: "1ms"}, signal).then(intervalFor);

/**
 * Gives the query for the newer search. An interval that the user chose stays, and so does one on
 * which a later `where` depends.
 * @param {Parameters} older
 * @param {Parameters} newer
 * @param {AbortSignal} signal
 */
export async function refitted(older, newer, signal) {
    const query = `${newer.filter}`;
    const {rows} = partsOf(query);
    const isSameRange = older.since === newer.since && older.until === newer.until;
    if (older.filter !== query || isSameRange || rows.length !== 1) return query;
    const [stage] = rows;
    if (stage === patternsStage(Boolean(older.since)))
        return withEnding(query, patternsStage(Boolean(newer.since)));
    if (!intervalIn(stage)) return query;
    // The search itself reports a server that cannot answer.
    const [old, fitting] = await Promise.all(
        [older, newer].map(search => intervalOf(search, signal)),
    ).catch(() => []);
    return old === intervalIn(stage) ? withEnding(query, withInterval(stage, fitting)) : query;
}

// Numbers and times as people read them. Times are milliseconds, shown in the browser's zone.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", {notation: "compact"});

/** @param {number} number */
export const count = number => WHOLE.format(number);

/** @param {number} number */
export const shortCount = number => (number < 10000 ? WHOLE : SHORT).format(number);

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number[]} numbers */
export const sum = numbers => numbers.reduce((total, number) => total + number, 0);

/** @param {number} number */
export function bytes(number) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB"];
    const power = Math.min(Math.floor(Math.log2(number || 1) / 10), units.length - 1);
    return `${Number((number / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** @param {number} length */
export function duration(length) {
    if (length >= 2 * DAY) return `${Math.floor(length / DAY)} days`;
    if (length >= 2 * HOUR) return `${Math.floor(length / HOUR)} h`;
    if (length >= 2 * MINUTE) return `${Math.floor(length / MINUTE)} min`;
    if (length >= SECOND) return `${Math.floor(length / SECOND)} s`;
    return length >= 1 ? `${Math.floor(length)} ms` : "0 s";
}

/**
 * How far the browser's zone is ahead of UTC at that time.
 * @param {number} time
 */
export const zoneOffset = time => -new Date(time).getTimezoneOffset() * MINUTE;

/** @param {number} time */
export const iso = time => new Date(time).toISOString().replace(".000", "");

/**
 * Like 2026-03-04T05:06:07.089, with no zone.
 * @param {number} time
 */
export const localIso = time => new Date(time + zoneOffset(time)).toISOString().slice(0, -1);

/** @param {number} time */
export function day(time) {
    const date = new Date(time);
    const year = date.getFullYear() === new Date().getFullYear() ? "" : ` ${date.getFullYear()}`;
    return `${MONTHS[date.getMonth()]} ${date.getDate()}${year}`;
}

/**
 * @param {number} time
 * @param {number} precision the smallest difference that must show
 */
export function clock(time, precision = SECOND) {
    return localIso(time).slice(11, precision >= MINUTE ? 16 : precision >= SECOND ? 19 : 23);
}

/**
 * @param {number} from
 * @param {number} to
 * @param {number} precision
 */
export function period(from, to, precision) {
    const lastDay = day(from) === day(to) ? "" : `${day(to)}, `;
    return `${day(from)}, ${clock(from, precision)} – ${lastDay}${clock(to, precision)}`;
}

export function zoneName() {
    const parts = new Intl.DateTimeFormat("en", {timeZoneName: "short"}).formatToParts();
    return parts.filter(part => part.type === "timeZoneName")[0].value;
}

/** For the API. The offset serves if the server lacks the name, as many lack Asia/Calcutta. */
export function zoneParameter() {
    const offset = zoneOffset(Date.now());
    const name = new Intl.DateTimeFormat().resolvedOptions().timeZone;
    return `${name},${offset < 0 ? "-" : "+"}${iso(Math.abs(offset)).slice(11, 16)}`;
}

/** @param {number} records */
export const undecidedNote = records =>
    `${counted(records, "record")} left out, on which the filter cannot decide`;

// Figures as people read them.

/** What stands for a figure that was not measured. */
export const unknown = "—";

/** @param {number} seconds As 4:05 or 1:02:03. */
export function clock(seconds) {
  const s = Math.max(0, Math.floor(seconds));
  const two = (/** @type {number} */ n) => String(Math.floor(n) % 60).padStart(2, "0");
  return s < 3600 ? `${Math.floor(s / 60)}:${two(s)}` : `${Math.floor(s / 3600)}:${two(s / 60)}:${two(s)}`;
}

/** @param {number} seconds */
export const countdown = (seconds) => clock(Math.ceil(seconds));

/** @param {number} seconds As "90 s" or "3 min". */
export function span(seconds) {
  if (seconds >= 3600 && seconds % 3600 === 0) return `${seconds / 3600} h`;
  return seconds >= 60 && seconds % 60 === 0 ? `${seconds / 60} min` : `${Number(seconds.toFixed(3))} s`;
}

/** @param {number} seconds */
export function brief(seconds) {
  const ms = seconds * 1000;
  return Math.abs(ms) >= 1000 ? `${seconds.toFixed(1)} s` : `${Number(ms.toFixed(Math.abs(ms) < 10 ? 1 : 0))} ms`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return power === 0 ? `${Math.round(bytes)} B` : `${(bytes / 1000 ** power).toFixed(1)} ${" kMGT"[power]}B`;
}

/** @param {number | null} bytesPerSecond */
export const rate = (bytesPerSecond) => (bytesPerSecond === null ? unknown : `${size(bytesPerSecond)}/s`);

/** @param {number} bytesPerSecond In bits, as lines are sold. */
export function bandwidth(bytesPerSecond) {
  const kilobits = (bytesPerSecond * 8) / 1000;
  return kilobits < 999.5 ? `${Math.round(kilobits)} kbit/s` : `${(kilobits / 1000).toFixed(1)} Mbit/s`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} time */
export const timeOfDay = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

/** @param {string} text One of the node's messages, which start in lower case. */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

/** @param {string} seat Empty in a same-game match. @param {number} number */
export const roundName = (seat, number) => (number ? `Round ${number}` : "New round") + (seat ? ` of ${seat}` : "");

// A play's details, which a payload holds as lines of KEY=VALUE.

const maxDetails = 16;
const maxKey = 64;
/** Two bytes more are counted for each detail. */
const maxText = 1024;

/** Returns undefined if they break a rule. A line without a value is left out. */
export function decodeDetails(bytes: Uint8Array): Record<string, string> | undefined {
  if (bytes.length > maxText) return undefined;
  // Until they have been measured, a character stands for a byte.
  const lines = String.fromCharCode(...bytes).split("\n").map((line) => /^([^=]*)=(.+)$/s.exec(line));
  const pairs = [...new Map(lines.flatMap((pair) => (pair ? [[pair[1]!, pair[2]!] as const] : [])))];
  const size = pairs.reduce((sum, [key, value]) => sum + key.length + value.length + 2, 0);
  if (pairs.length > maxDetails || size > maxText || pairs.some(([key]) => key === "" || key.length > maxKey)) return undefined;
  const texts = pairs.map((pair) => pair.map(lineOf));
  return texts.flat().includes(undefined) ? undefined : Object.fromEntries(texts);
}

/** Returns undefined unless the bytes are one line of UTF-8. */
function lineOf(bytes: string): string | undefined {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
    return /[\p{Cc}\p{Zl}\p{Zp}]/u.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

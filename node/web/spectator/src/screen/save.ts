// Saves what has aired of a round, as the game's own file.

import { IncompleteError, type Match, type Viewer } from "../index.ts";
import { Slp, slpMark } from "./melee/slp.ts";
import { make } from "./parts.ts";
import { demoOf } from "./spring.ts";

const maxFile = 256 << 20;

/** How a game's file is made of its records' bytes, if it is not simply those. */
const formats: Record<string, { ending: string; finish?: (bytes: Uint8Array) => Uint8Array | Promise<Uint8Array> }> = {
  slippi: { ending: ".slp", finish: counted }, spring: { ending: ".sdfz", finish: demoOf }, faf: { ending: ".scfareplay" },
};

export async function saveSoFar(match: Match, viewer: Viewer): Promise<void> {
  const { ending = "", finish } = formats[match.info.game] ?? {}, bytes = await bytesSoFar(match, viewer), { name } = viewer.progress;
  download(finish ? await finish(bytes) : bytes, name && name.endsWith(ending) ? name : `round-${viewer.round}${ending}`);
}

/** Reads a round again, as far as a viewer of it could be now. */
async function bytesSoFar(match: Match, { player, round, behind, progress }: Viewer): Promise<Uint8Array> {
  const viewer = match.view({ player, round, behind, edits: true }), last = progress.released;
  let file = new Uint8Array(), size = 0, enough = false;
  const check = setInterval(() => {
    const { position, phase } = viewer.progress;
    enough = (position >= last && phase !== "catching up") || phase === "stalled" || phase === "paused";
    if (enough) viewer.close();
  }, 500);
  try {
    for await (const { data, section, offset } of viewer) {
      const at = section === "rewrite" || section === "revision" ? offset : size, end = at + data.length;
      if (end > maxFile) throw new Error("the replay is too large for a page: save it with the command");
      if (end > file.length) {
        const larger = new Uint8Array(Math.min(2 * end, maxFile));
        larger.set(file);
        file = larger;
      }
      file.set(data, at);
      size = section === "rewrite" ? Math.max(size, end) : end;
    }
  } catch (error) {
    if (!enough && !(error instanceof IncompleteError && size > 0)) throw error;
  } finally {
    clearInterval(check);
  }
  return file.subarray(0, size);
}

/** Fills in a Slippi file's length, since the round may have come from two seats. */
function counted(file: Uint8Array): Uint8Array {
  const slp = new Slp();
  slp.take(file);
  new DataView(file.buffer).setUint32(slpMark.length, slp.length);
  return file;
}

/** A player chooses the name, so it keeps only plain signs, and no ending that a system would run. */
function safeName(name: string): string {
  const plain = name.replace(/[^\p{L}\p{N} _.,+()[\]#@-]/gu, "_").replace(/^[. ]+/, "").slice(-100);
  return /.\.(slp|pgn|mvd|qwd|dem|sdfz?|rep|rec|\w*replay)$/i.test(plain) ? plain : `${plain || "round"}.replay`;
}

export function download(file: Uint8Array, name: string): void {
  const href = URL.createObjectURL(new Blob([file.slice()], { type: "application/octet-stream" }));
  make("a", { href, download: safeName(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

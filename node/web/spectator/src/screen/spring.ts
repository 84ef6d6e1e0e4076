// Makes a demo, which the engine plays, of a round of Spring. See "Spring records" in docs/protocol.md.

import { concat } from "../format/bytes.ts";

const headMark = "spring\0\x01", headerSize = 352, playerSize = 20, maxScript = 4 << 20, maxStream = 512 << 20;
const [keyframe, newFrame, chat, gameId, playerStats, gameOver, stateDump, gameData, newPlayer] = [1, 2, 7, 9, 29, 30, 46, 52, 75];

/** Each message's size. -1 and -2 stand for a length field of so many bytes. */
const sizes = new Map(Object.entries({
  1: [2], 2: [5, 22], 3: [13, 39], 4: [53, 71, 72], 5: [1, 4, 8, 20, 21, 46, 51, 77], 6: [10, 19], 7: [23, 78], 10: [33, 38], 11: [27], 12: [26], 16: [36], 17: [9], 22: [29], 82: [60],
  "-1": [6, 7, 30, 31, 32, 70], "-2": [3, 11, 12, 14, 15, 16, 35, 49, 50, 52, 54, 61, 65, 66, 75, 76],
}).flatMap(([size, ids]) => ids.map((id) => [id, Number(size)] as const)));

/** A recorder that left in what is meant for one client, or leads to a server, must not reach the viewer's engine. */
const privateMessages = new Set([3, 5, 35, 46, 49, 52, 61, 65, 66, 77, 78]);
const privateKey = /[\s\0;{}/](hostip|hostport|sourceport|myplayername|autohost\w{0,64}|\w{0,64}passw\w{0,64})\s{0,64}=/i;
const isPublic = ([id, , , to = 0]: Uint8Array): boolean => !privateMessages.has(id!) && (id !== chat || (to >= 252 && to <= 254));

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

async function pack(format: CompressionFormat, bytes: Uint8Array): Promise<Uint8Array> {
  return new Uint8Array(await new Response(new Blob([bytes.slice()]).stream().pipeThrough(new CompressionStream(format))).arrayBuffer());
}

/** Stops before a message that is cut short. */
function* messagesOf(stream: Uint8Array, bareDump: boolean): Generator<Uint8Array> {
  for (let at = 0; at < stream.length; ) {
    const id = stream[at]!, shape = id === stateDump && bareDump ? 1 : sizes.get(id) ?? 0;
    if (at - shape >= stream.length) return;
    const size = shape >= 0 ? shape : stream[at + 1]! + (shape === -2 ? stream[at + 2]! << 8 : 0);
    if (size < (shape < 0 ? 3 : 1)) throw new Error("the replay cannot be saved: it has a damaged message");
    if (at + size > stream.length) return;
    yield stream.subarray(at, (at += size));
  }
}

/** Takes the bytes of a round's head and body, cut anywhere. */
export async function demoOf(round: Uint8Array): Promise<Uint8Array> {
  const text = new TextDecoder(), view = viewOf(round), engineAt = headMark.length + 2, bodyAt = round.indexOf(0, engineAt) + 1, scriptAt = bodyAt + 6;
  const unready = new Error("the replay cannot be saved: it has no sound setup yet");
  if (text.decode(round.subarray(0, headMark.length)) !== headMark || bodyAt === 0 || scriptAt > round.length) throw unready;
  const contentAt = scriptAt + view.getUint32(bodyAt, true), streamAt = contentAt + view.getUint16(bodyAt + 4, true);
  const engine = round.subarray(engineAt, bodyAt - 1).subarray(0, 255), script = round.subarray(scriptAt, contentAt);
  if (streamAt > round.length || script.length > maxScript || privateKey.test(` ${text.decode(script)}`)) throw unready;
  const packed = await pack("deflate", script), setup = concat(Uint8Array.of(gameData, 0, 0, 0, 0), packed, round.subarray(contentAt, streamAt));
  if (setup.length > 0xffff) throw unready;
  viewOf(setup).setUint16(1, setup.length, true);
  viewOf(setup).setUint16(3, packed.length, true);

  const messages = (): Generator<Uint8Array> => messagesOf(round.subarray(streamAt), view.getUint16(headMark.length, true) < 2025 || text.decode(engine) < "2025.04.02");
  let size = 8 + setup.length;
  for (const message of messages()) if (isPublic(message)) size += 8 + message.length;
  if (size > maxStream) throw new Error("the replay is too large for a page: save it with the command");
  const stream = new Uint8Array(size), entries = viewOf(stream), header = new Uint8Array(headerSize), stats = new Uint8Array(256 * playerSize);
  const count = (side: string): number => Math.min(text.decode(script).match(new RegExp(String.raw`\[${side}\d+\]`, "gi"))?.length ?? 0, 255), teams = count("team");
  let at = 0, frames = 0, players = count("player"), id: Uint8Array | undefined, winners: Uint8Array = new Uint8Array();
  const add = (seconds: number, message: Uint8Array): void => {
    entries.setFloat32(at, seconds, true);
    entries.setUint32(at + 4, message.length, true);
    stream.set(message, at + 8);
    at += 8 + message.length;
  };
  add(0, setup);
  for (const message of messages()) {
    if (!isPublic(message)) continue;
    const kind = message[0];
    if (kind === keyframe || kind === newFrame) frames++;
    else if (kind === gameId) id ??= message.subarray(1);
    else if (kind === gameOver && message.length > 3) winners = message.subarray(3);
    else if (kind === newPlayer || kind === playerStats) players = Math.max(players, (message[kind === newPlayer ? 3 : 1] ?? 0) + 1);
    if (kind === playerStats) stats.set(message.subarray(2), message[1]! * playerSize);
    add((frames + 1) / 30, message); // to some readers, a game that starts at 0 has not started
  }

  header.set(new TextEncoder().encode("spring demofile"));
  header.set(engine, 24);
  header.set(id ?? [], 280);
  header.set(id?.subarray(0, 4) ?? [], 296); // the date, which an id starts with
  const seconds = Math.max(frames - 1, 0) / 30;
  // The engine refuses a demo whose statistics have other sizes, even if it has none.
  const fields = { 16: 5, 20: headerSize, 304: script.length, 308: size, 312: seconds, 316: seconds, 320: players, 324: players * playerSize, 328: playerSize, 332: teams, 336: 4 * teams, 340: 80, 344: 15, 348: winners.length };
  for (const [offset, value] of Object.entries(fields)) viewOf(header).setUint32(Number(offset), value, true);
  return pack("gzip", concat(header, script, stream, winners, stats.subarray(0, players * playerSize), new Uint8Array(4 * teams)));
}

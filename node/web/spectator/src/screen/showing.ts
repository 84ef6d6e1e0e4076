// Gives a round's records to the picture that can draw them.

import { concat } from "../format/bytes.ts";
import type { GameRecord } from "../index.ts";
import { Hall } from "./chess/hall.ts";
import { Arena } from "./melee/arena.ts";
import { slpMark } from "./melee/slp.ts";
import type { Picture } from "./parts.ts";
import { Pong, readRally } from "./pong.ts";

/** So many bytes tell what a file is. */
const telling = 40;

export class Showing {
  picture: Picture | undefined;
  /** No picture draws this game. */
  foreign = false;
  /** Why the picture has stopped. */
  fault = "";
  readonly #game: string;
  #start: Uint8Array = new Uint8Array();

  constructor(game: string) {
    this.#game = game;
  }

  take(record: GameRecord): void {
    if (record.jumped) [this.picture, this.fault, this.#start] = [undefined, "", new Uint8Array()];
    if (this.foreign || record.section === "rewrite" || record.section === "revision") return;
    if (this.#game === "chess") this.picture ??= new Hall();
    if (this.picture) return this.#guard((picture) => picture.take(record));
    const data = (this.#start = concat(this.#start, record.data)), text = new TextDecoder().decode(data.subarray(0, telling));
    if (text.startsWith(slpMark)) this.picture = new Arena();
    else if (readRally(text.split("\n")[0]!) && text.includes("\n")) this.picture = new Pong();
    else if (data.length < telling) return;
    [this.foreign, this.#start] = [!this.picture, new Uint8Array()];
    this.#guard((picture) => picture.take({ ...record, data }));
  }

  draw(elapsed: number, speed: number): void {
    this.#guard((picture) => picture.draw(elapsed, speed));
  }

  #guard(use: (picture: Picture) => void): void {
    try {
      if (this.picture && !this.fault) use(this.picture);
    } catch (error) {
      this.fault = `The replay cannot be drawn from here on: ${(error as Error).message}`;
    }
  }
}

// The demo's game, whose frames are lines such as " 3.2s 1 |   o     | 0".

import type { GameRecord } from "../index.ts";
import { type Picture, box, disc, make, penOf } from "./parts.ts";

const line = /^ *(\d{1,5}\.\d)s (\d{1,4}) \|( {0,40})([o*])( {0,40})\| (\d{1,4})$/;
const longest = 128;

export interface Rally {
  seconds: number;
  score: string;
  /** From 0, at the near end, to 1. */
  ball: number;
  missed: boolean;
}

export function readRally(text: string): Rally | undefined {
  const [, seconds, near, before = "", ball, after = "", far] = line.exec(text.slice(0, longest)) ?? [];
  return seconds === undefined ? undefined : { seconds: Number(seconds), score: `${near}     ${far}`, ball: before.length / (before.length + after.length || 1), missed: ball === "*" };
}

export class Pong implements Picture {
  readonly #canvas = make("canvas", { role: "img", ariaLabel: "The court" });
  readonly element = box("arena", this.#canvas);
  #rest = "";
  #rally: Rally | undefined;
  #ball = { x: 80, y: 52 };

  take({ data }: GameRecord): void {
    const lines = (this.#rest + new TextDecoder().decode(data.subarray(-2 * longest))).split("\n");
    this.#rest = lines.pop()!.slice(-longest);
    this.#rally = readRally(lines.at(-1) ?? "") ?? this.#rally;
  }

  draw(elapsed: number): void {
    if (!this.#rally) return;
    const { seconds, score, ball, missed } = this.#rally, pen = penOf(this.#canvas, 160, 90), at = this.#ball, pull = 1 - Math.exp(-elapsed / 45);
    // The game has one dimension. The height is for the eye, and follows the frame's clock.
    at.x += (7 + 146 * ball - at.x) * pull;
    at.y += (52 + 26 * Math.sin(seconds * 0.9) - at.y) * pull;
    pen.clearRect(0, 0, 160, 90);
    pen.fillStyle = "#ffffff30";
    for (let y = 1; y < 90; y += 5) pen.fillRect(79.7, y, 0.6, 3);
    for (const [end, colour] of ["#5aa9ff", "#ff8a6b"].entries()) {
      pen.fillStyle = colour;
      pen.fillRect(4 + 149.5 * end, at.y - (missed && ball === end ? 25 : 9), 2.5, 18);
    }
    disc(pen, at.x, at.y, 2.2, missed ? "#ff6b6b" : "#fff");
    Object.assign(pen, { fillStyle: "#e7edf5", font: "600 13px system-ui, sans-serif", textAlign: "center" }).fillText(score, 80, 17);
  }
}

// Draws a game of Melee with plain shapes.

import type { GameRecord } from "../../index.ts";
import { type Picture, box, clock, disc, make, penOf, say } from "../parts.ts";
import { type Body, type Frame, type Setup, Slp } from "./slp.ts";

const characters = ("Captain Falcon,Donkey Kong,Fox,Mr. Game & Watch,Kirby,Bowser,Link,Luigi,Mario,Marth,Mewtwo,Ness,Peach,Pikachu,Ice Climbers," +
  "Jigglypuff,Samus,Yoshi,Zelda,Sheik,Falco,Young Link,Dr. Mario,Roy,Pichu,Ganondorf").split(",");
const portColours = ["#ff6b6b", "#5aa9ff", "#f2c744", "#34c98e"], teamPorts = [0, 1, 3];

/** The tournament stages: where the ground ends, and each fixed platform's left, right and height. */
const stages: Record<number, { edge: number; platforms: [number, number, number][] }> = {
  2: { edge: 63.35, platforms: [[-14.25, 14.25, 42.75]] },
  3: { edge: 87.75, platforms: [[-55, -25, 25], [25, 55, 25]] },
  8: { edge: 56, platforms: [[-59.5, -28, 23.45], [28, 59.5, 23.45], [-15.75, 15.75, 42]] },
  28: { edge: 77.27, platforms: [[-61.39, -31.73, 30.14], [31.7, 63.07, 30.24], [-19.02, 19.02, 51.43]] },
  31: { edge: 68.4, platforms: [[-57.6, -20, 27.2], [20, 57.6, 27.2], [-18.8, 18.8, 54.4]] },
  32: { edge: 85.57, platforms: [] },
};

const isIn = ({ action }: Body, first: number, last: number): boolean => action >= first && action <= last;
const isDead = (body: Body): boolean => isIn(body, 0, 11);

/** The picture stays so many frames behind the newest, since they come in bursts. */
const reserve = 10;

export class Arena implements Picture {
  readonly #slp = new Slp();
  readonly #canvas = make("canvas", { role: "img", ariaLabel: "The stage" });
  readonly #timer = make("time", { className: "timer" });
  readonly #scores = box("fighters");
  readonly element = box("melee", box("arena", this.#canvas, this.#timer), this.#scores);
  readonly #camera = { x: 0, y: 25, width: 260 };
  #players: { port: number; colour: string; damage: HTMLElement; stocks: HTMLElement }[] | undefined;
  #head = -123;

  take({ data }: GameRecord): void {
    this.#slp.take(data);
  }

  draw(elapsed: number, speed: number): void {
    // The newest frame may still lack a player.
    const { setup, ended } = this.#slp, newest = this.#slp.newest - Number(!ended), wanted = reserve * Math.max(speed, 1), lag = newest - this.#head;
    if (!setup) return;
    this.#head = lag > 5 * wanted ? newest - wanted : Math.min(this.#head + elapsed * 0.06 * speed * (0.75 + (0.25 * lag) / wanted), newest);
    const frame = this.#slp.frame(Math.floor(this.#head));
    if (!frame) return;
    const pen = this.#aim(frame, elapsed);
    drawStage(pen, setup.stage);
    for (const { x, y } of frame.items.values()) disc(pen, x, y, 1.5, "#d9c8ff");
    for (const { port, colour, damage, stocks } of (this.#players ??= this.#introduce(setup))) {
      const body = frame.bodies[port], left = body?.stocks ?? 0;
      for (const one of [frame.bodies[port + 4], body]) if (one && !isDead(one)) drawBody(pen, one, colour);
      say(damage, body && left > 0 ? `${Math.floor(body.damage)}%` : "–");
      say(stocks, left > 6 ? `● × ${left}` : "●".repeat(left));
      stocks.ariaLabel = `${left} stocks`;
    }
    const played = Math.max(frame.number, 0) / 0.06;
    say(this.#timer, clock(setup.seconds ? setup.seconds * 1000 - played : played));
  }

  #introduce({ players }: Setup) {
    return players.map(({ port, character, team, name }) => {
      const colour = portColours[teamPorts[team ?? -1] ?? port]!, damage = make("b"), stocks = make("span", { role: "img" });
      const label = make("small", {}, [name || `P${port + 1}`, characters[character]].filter(Boolean).join(" · "));
      this.#scores.appendChild(box("fighter", damage, stocks, label)).style.setProperty("--tone", colour);
      return { port, colour, damage, stocks };
    });
  }

  /** Returns a pen in the game's own units, with the stage and everybody in sight. */
  #aim({ bodies }: Frame, elapsed: number): CanvasRenderingContext2D {
    const alive = bodies.filter((body) => body !== undefined && !isDead(body)) as Body[], camera = this.#camera, pull = 1 - Math.exp(-elapsed / 250);
    const xs = [-70, 70, ...alive.map(({ x }) => x)], ys = [-10, 45, ...alive.map(({ y }) => y)];
    const [left, right, low, high] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys) + 15];
    camera.x += ((left + right) / 2 - camera.x) * pull;
    camera.y += ((low + high) / 2 - camera.y) * pull;
    camera.width += (Math.max(right - left + 70, ((high - low + 45) * 16) / 9) - camera.width) * pull;
    const pen = penOf(this.#canvas, 160, 90), scale = 160 / camera.width;
    pen.clearRect(0, 0, 160, 90);
    pen.transform(scale, 0, 0, -scale, 80 - camera.x * scale, 45 + camera.y * scale);
    return pen;
  }
}

/** A stage that is not known gets a faint line where the ground usually is. */
function drawStage(pen: CanvasRenderingContext2D, id: number): void {
  const stage = stages[id];
  pen.fillStyle = "#2a3850";
  if (!stage) return pen.fillRect(-300, -0.5, 600, 0.5);
  const { edge, platforms } = stage;
  pen.fill(new Path2D(`M${-edge} 0H${edge}l-5-12L${edge / 2}-32H${-edge / 2}L${5 - edge}-12z`));
  pen.fillStyle = "#9db4d6";
  for (const [left, right, height] of [...platforms, [-edge, edge, 0] as const]) pen.fillRect(left, height - 1.2, right - left, 1.2);
}

function drawBody(pen: CanvasRenderingContext2D, body: Body, colour: string): void {
  const hurt = isIn(body, 75, 91) || isIn(body, 38, 38), low = isIn(body, 39, 43) || isIn(body, 183, 198), height = low ? 5 : 10;
  pen.save();
  pen.transform(body.facing, 0, 0, 1, body.x, body.y);
  if (hurt) pen.rotate(0.5);
  pen.globalAlpha = isIn(body, 233, 236) ? 0.45 : 1; // dodging
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(-3.2, 0, 6.4, height, 2.5);
  pen.fill();
  disc(pen, 0.5, height + 3, 3.2, hurt ? "#fff" : colour);
  disc(pen, 2, height + 3.5, 0.8, "#0d1219");
  if (isIn(body, 178, 182)) disc(pen, 0, 8, 3 + Math.max(body.shield, 0) / 7, `${colour}66`);
  if (isIn(body, 44, 69) || body.action >= 341) { // attacks, and each character's special moves
    Object.assign(pen, { strokeStyle: "#ffffffcc", lineWidth: 1.2, lineCap: "round" }).beginPath();
    pen.arc(0, 8, 10, -0.8, 0.8);
    pen.stroke();
  }
  pen.restore();
}

// What the screen and its pictures are made of. A string only ever becomes text.

import type { GameRecord } from "../index.ts";

/** Shows one round. Either method throws if the replay is malformed. */
export interface Picture {
  readonly element: HTMLElement;
  take(record: GameRecord): void;
  /** Is called for each frame of the display, with the milliseconds since the last. */
  draw(elapsed: number, speed: number): void;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, props: Partial<HTMLElementTagNameMap[Tag]> = {}, ...children: (Node | string)[]): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), props);
  element.append(...children);
  return element;
}

export const box = (className: string, ...children: (Node | string)[]): HTMLElement => make("div", { className }, ...children);

/** Leaves alone what is right already, so that a selection lasts and nothing is read aloud twice. */
export function say(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export function clock(ms: number): string {
  const seconds = Math.floor(Math.max(ms, 0) / 1000), minutes = Math.floor(seconds / 60), two = (n: number): string => String(n % 60).padStart(2, "0");
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`}:${two(seconds)}`;
}

/** Returns a pen for a canvas of so many units, which is as sharp as the display. */
export function penOf(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  const pixels = Math.min(Math.round(canvas.clientWidth * devicePixelRatio) || width, 2000), pen = canvas.getContext("2d")!;
  if (canvas.width !== pixels || canvas.height !== Math.round((pixels * height) / width)) [canvas.width, canvas.height] = [pixels, Math.round((pixels * height) / width)];
  pen.setTransform(pixels / width, 0, 0, pixels / width, 0, 0);
  return pen;
}

export function disc(pen: CanvasRenderingContext2D, x: number, y: number, radius: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

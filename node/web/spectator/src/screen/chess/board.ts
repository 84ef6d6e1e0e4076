// Draws a position. A square is 100 units wide.

import { penOf } from "../parts.ts";

const foot = "M24 88v-6q0-6 7-6h38q7 0 7 6v6z";
const outlines: Record<string, string> = {
  p: "M34 76q10-12 10-26h-7v-6h7a13 13 0 1 1 12 0h7v6h-7q0 14 10 26z",
  r: "M32 76l4-34-8-6V17h10v8h7v-8h10v8h7v-8h10v19l-8 6 4 34zM36 42h28",
  n: "M32 76q0-14 16-28l-10 2-9 8-11-8 17-25 3-13 9 8q30 4 25 56zM39 33h2",
  b: "M35 76l7-14q-22-16 5-40a6 6 0 1 1 6 0q27 24 5 40l7 14zM42 62h16M58 33l-9 13",
  q: "M31 76L15 30l19 20 1-31 10 28 5-35 5 35 10-28 1 31 19-20-16 46zM28 66h44",
  k: "M32 76Q8 46 28 38q10-3 18 5V27h-8v-8h8v-9h8v9h8v8h-8v16q8-8 18-5 20 8-4 38zM50 46v20M26 66h48",
};
const shapes = new Map<string, Path2D>();

export function drawBoard(canvas: HTMLCanvasElement, fen: string, marked: string[] = []): void {
  const lettered = canvas.clientWidth > 250, pen = penOf(canvas, 800, 800), rows = fen.split(" ")[0]!.replace(/\d/g, (empty) => " ".repeat(Number(empty))).split("/");
  Object.assign(pen, { lineWidth: 3, lineJoin: "round", lineCap: "round", font: "600 17px system-ui, sans-serif" });
  for (let square = 0; square < 64; square++) {
    const file = square % 8, row = square >> 3, name = `${"abcdefgh"[file]}${8 - row}`, dark = (file + row) % 2;
    const piece = rows[row]?.[file] ?? "", kind = piece.toLowerCase(), outline = outlines[kind];
    pen.save();
    pen.translate(100 * file, 100 * row);
    pen.fillStyle = (marked.includes(name) ? ["#efe49a", "#bdb862"] : ["#e4e9ee", "#7f9bb3"])[dark]!;
    pen.fillRect(0, 0, 101, 101);
    pen.fillStyle = "#2c4257";
    if (lettered && file === 0) pen.fillText(name[1]!, 4, 18);
    if (lettered && row === 7) pen.fillText(name[0]!, 85, 95);
    if (outline) {
      if (!shapes.has(kind)) shapes.set(kind, new Path2D(outline + foot));
      [pen.fillStyle, pen.strokeStyle] = piece === kind ? ["#2b323d", "#080b10"] : ["#fff", "#1b222c"];
      pen.fill(shapes.get(kind)!);
      pen.stroke(shapes.get(kind)!);
    }
    pen.restore();
  }
}

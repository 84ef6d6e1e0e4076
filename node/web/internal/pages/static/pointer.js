// Pages change by themselves, and a click must still land on what it was aimed at.

/** @type {{x: number, y: number} | undefined} */
let mouse;
addEventListener("pointermove", (event) => { mouse = event.pointerType === "mouse" ? { x: event.clientX, y: event.clientY } : undefined; });
document.documentElement.addEventListener("pointerleave", () => { mouse = undefined; });

const pointed = () => (mouse ? document.elementFromPoint(mouse.x, mouse.y) : null);

/** The item of a list that has something to click, or the control, that is under the mouse. */
export const aimedAt = () => pointed()?.closest("li:has(button), button, a") ?? null;

/** @param {Element} element */
export const isPointedAt = (element) => element.contains(pointed());

/**
 * Runs change, and scrolls so that what is aimed at stays under the mouse.
 * @param {() => void} change
 */
export function keepingAim(change) {
  const aim = aimedAt();
  const top = aim?.getBoundingClientRect().top ?? 0;
  change();
  const moved = aim?.isConnected ? aim.getBoundingClientRect().top - top : 0;
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}

// The chat's panel. Names and lines are only ever set as text.

import type { ChatMessage, Spectator } from "../index.ts";
import { make, say } from "./parts.ts";

const keptLines = 200;

function lineOf({ from, text, marker, time }: ChatMessage): HTMLElement {
  const point = marker ? [make("span", { className: "chip info" }, `marker ${Math.round(marker.x)}, ${Math.round(marker.y)}`), " "] : [];
  return make("li", {}, make("time", {}, time.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" })),
    make("span", { className: "grow" }, make("b", {}, make("bdi", {}, from)), " ", ...point, make("bdi", { className: "said" }, text)));
}

/** Adds the panel to parent, and returns what takes it away. A viewer who had joined before a reload joins again. */
export function mountChat(parent: HTMLElement, spectator: Spectator): () => void {
  const { chat } = spectator, isCaster = spectator.caster !== undefined, title = isCaster ? "Casters' chat" : "Chat";
  const hint = make("li", {}, make("p", { className: "empty" }, isCaster ? "Only casters and the organiser read this." : "Lines appear as they are said. Players see none of them."));
  const lines = make("ul", {}, hint), rules = make("small", {}), typists = make("small", { className: "typists" });
  const problem = make("small", { className: "bad", role: "alert" });
  const input = make("input", { className: "grow", autocomplete: "off", enterKeyHint: "send", dir: "auto" });
  const submit = make("button", {}), leave = make("button", { type: "button", className: "small plain" }, "Leave");
  const form = make("form", { className: "line" }, input, submit);
  const panel = make("section", { className: "card talk", ariaLabel: title },
    make("header", {}, make("h2", {}, title), rules, leave),
    // The outer box is laid out from the bottom, which keeps the newest line in view.
    make("div", { className: "chat", role: "log", tabIndex: 0, ariaLabel: "Messages" }, lines), typists, form, problem);
  let joining = false, drawnName = "";

  const draw = (): void => {
    const { name, muted, slow, closed } = chat.status, who = chat.typists;
    // Or a line that was being typed would be taken for a name.
    if (name !== drawnName) input.value = "";
    drawnName = name;
    say(rules, [muted && "The organiser has muted you", slow > 0 && `One line in ${slow / 1000} s`, closed && "Closed to newcomers"].filter(Boolean).join(" · "));
    say(typists, who.length > 2 ? "Several people are typing" : who.map((one) => `\u2068${one}\u2069 is typing`).join(" · "));
    say(submit, joining ? "Joining…" : name ? "Send" : "Join");
    input.placeholder = input.ariaLabel = name ? `Chat as ${name}` : "Choose a name";
    input.readOnly = joining;
    input.hidden = isCaster && !name;
    leave.hidden = isCaster || !name;
  };
  const report = (error: unknown): void => say(problem, (error as Error).message.replace(/^./, (first) => first.toUpperCase()));
  const join = (name: string): void => {
    joining = true;
    draw();
    void chat.join(name).catch(report).finally(() => {
      joining = false;
      draw();
    });
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (joining) return;
    say(problem, "");
    input.focus();
    if (!chat.status.name) return join(input.value);
    try {
      chat.say(input.value);
      input.value = "";
    } catch (error) {
      report(error);
    }
  });
  input.addEventListener("input", () => chat.typing());
  // The page's own keys, such as the space bar, must not act on what is typed.
  form.addEventListener("keydown", (event) => event.stopPropagation());
  leave.addEventListener("click", () => {
    chat.leave();
    input.focus();
  });
  const stops = [chat.onChange(draw), chat.onMessage((message) => {
    hint.remove();
    lines.append(lineOf(message));
    if (lines.children.length > keptLines) lines.firstChild!.remove();
  })];

  parent.append(panel);
  draw();
  const { name, keptName } = chat.status;
  if (!name && keptName) join((input.value = keptName));
  return () => {
    for (const stop of stops) stop();
    panel.remove();
  };
}

import { InvalidError } from "../errors.ts";
import type { Said } from "../pb/chat_pb.ts";
import { Bell, now } from "../time.ts";
import { lineGap, typingGap } from "./floor.ts";
import { type Words, maxText, plainLine } from "./wire.ts";

/** A line, or a marker on the map. It is anybody's words, so show it as text and never as markup. */
export interface ChatMessage {
  /** Ends in ": spectator" if a player or a caster has since been given the member's name. */
  from: string;
  /** At most 500 characters, and none of them a control character. */
  text: string;
  /** In the game's own units. */
  marker?: { x: number; y: number };
  /** When it came. */
  time: Date;
}

export interface ChatStatus {
  /** What this page chats as. It is empty until it has joined. */
  name: string;
  /** The name under which this browser joined and has not left, or the one on a caster's ticket. */
  keptName: string;
  muted: boolean;
  /** The least time between a member's lines, in milliseconds, or 0. */
  slow: number;
  /** Newcomers cannot join. */
  closed: boolean;
}

const typingTime = 5000;

/** @internal */
export const tooFast = "that is more than one line a second: wait a moment, and say it again";

/** The spectators' chat, or with a caster's ticket the casters'. A tournament has one for all its matches. */
export abstract class Chat {
  /** @internal */
  protected readonly changed = new Bell();
  readonly #listeners = new Set<(message: ChatMessage) => void>();
  readonly #typists = new Map<string, ReturnType<typeof setTimeout>>();
  #saidAt = -Infinity;
  #typedAt = -Infinity;

  abstract get status(): ChatStatus;

  /** Who else is typing. */
  get typists(): string[] {
    return [...this.#typists.keys()].sort();
  }

  /**
   * Makes the page a member. The browser keeps its key, so the name is still its own after a reload. A caster has its ticket's name.
   * A refused name is an `InvalidError`, and a host that does not answer within 30 seconds an `UnreachableError`.
   */
  abstract join(name: string): Promise<void>;

  /** Ends the membership. The page goes on hearing. */
  abstract leave(): void;

  /** Calls the listener with each message from now on, the page's own among them. It need not have joined. Returns what stops that. */
  onMessage(listener: (message: ChatMessage) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Calls the listener whenever the status or the typists may have changed. Returns what stops that. */
  onChange(listener: () => void): () => void {
    return this.changed.listen(listener);
  }

  /** Sends a line to whoever is listening now. It throws an `InvalidError` if the rules refuse it, and an `UnreachableError` if nobody would hear. */
  say(line: string): void {
    const text = plainLine(line), { length } = [...text];
    if (length === 0) throw new InvalidError("there is nothing to say: give a text");
    if (length > maxText) throw new InvalidError(`a line of ${length} characters is too long: use at most ${maxText}`);
    if (this.status.slow === 0 && now() - this.#saidAt < lineGap) throw new InvalidError(tooFast);
    this.#speak({ text });
    this.#saidAt = now();
  }

  /** Tells that the member is typing. It may be called at every key, and never throws. */
  typing(): void {
    if (now() - this.#typedAt < typingGap) return;
    try {
      this.#speak({ typing: true });
      this.#typedAt = now();
    } catch {
      // Nobody would repeat it.
    }
  }

  /** @internal */
  protected abstract send(words: Words): void;

  /** @internal */
  protected show({ text, marker, typing }: Said, name: string): void {
    const from = plainLine(name), line = plainLine(text);
    clearTimeout(this.#typists.get(from));
    this.#typists.delete(from);
    if (typing && from !== this.status.name) {
      this.#typists.set(from, setTimeout(() => {
        this.#typists.delete(from);
        this.changed.ring();
      }, typingTime));
    }
    // A listener that throws must not end the lane that the message came on.
    queueMicrotask(() => this.changed.ring());
    if (line === "" && !marker) return;
    const message = { from, text: line, ...(marker && { marker: { x: marker.x, y: marker.y } }), time: new Date() };
    for (const listener of this.#listeners) queueMicrotask(() => listener(message));
  }

  #speak(words: Words): void {
    const { name, muted } = this.status;
    if (name === "") throw new InvalidError("only members of the chat can speak: join it first");
    if (muted) throw new InvalidError(`the host has muted ${name}: ask the organiser to lift that`);
    this.send(words);
  }
}

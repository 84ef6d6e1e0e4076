/**
 * A delaycast spectator for web pages. It checks every block and key itself, and passes them on to other pages.
 *
 * @module
 */

import { VoidError } from "./errors.ts";
import type { GameRecord } from "./record.ts";
import type { Pick } from "./match.ts";
import { type JoinOptions, Spectator } from "./spectator.ts";

export type { Chat, ChatMessage, ChatStatus } from "./chat/chat.ts";
export { IncompleteError, InvalidError, UnreachableError, VoidError } from "./errors.ts";
export type { GameRecord } from "./record.ts";
export type { Match, MatchInfo, Pick, RoundInfo } from "./match.ts";
export { type JoinOptions, Spectator } from "./spectator.ts";
export { type Progress, type ViewOptions, type Viewer, live } from "./view/viewer.ts";

export interface WatchOptions extends JoinOptions, Pick {
  /** One match of a tournament, which is waited for. */
  match?: string;
}

/**
 * Gives one round's records at the game's pace. The loop ends after a whole round, and throws after any other.
 * If no round is named and it is declared void before its first record, the next one comes in its place.
 */
export async function* watch(ticket: string, options: WatchOptions = {}): AsyncGenerator<GameRecord> {
  const spectator = await Spectator.join(ticket, options);
  try {
    const match = await spectator.match(options.match);
    for (let begun = false; ; ) {
      try {
        for await (const record of match.view(options)) {
          begun = true;
          yield record;
        }
        return;
      } catch (error) {
        if (!(error instanceof VoidError) || begun || options.round !== undefined) throw error;
      }
    }
  } finally {
    await spectator.close();
  }
}

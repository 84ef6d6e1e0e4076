import { IncompleteError, InvalidError } from "./errors.ts";
import { equal, hex } from "./format/bytes.ts";
import { Play } from "./format/play.ts";
import { BlockSet } from "./format/set.ts";
import { sameName } from "./format/ticket.ts";
import type { Billing, RoundFact, Terms } from "./pb/node_pb.ts";
import { type Listing, Programme } from "./programme.ts";
import { Shared } from "./shared.ts";
import type { Source } from "./source.ts";
import type { Copy } from "./swarm/copy.ts";
import { within } from "./time.ts";
import { Round } from "./view/round.ts";
import { type ViewOptions, Viewer } from "./view/viewer.ts";

/** A match as spectators may know it. */
export interface MatchInfo {
  name: string;
  title: string;
  score: string;
  /** 0 if the organiser has not said. */
  bestOf: number;
  /** The format of its records, or "raw". */
  game: string;
  /** In milliseconds. A caster's is its own. */
  delay: number;
  /** All seats record one game, so a round has no player. */
  sameGame: boolean;
  players: string[];
  closed: boolean;
  /** @internal When the organiser opened it, by the page's clock. Only a tournament's list says that. */
  opened?: Date;
  /** By their times. A tournament lists only those that are under way. */
  rounds: RoundInfo[];
}

export interface RoundInfo {
  player: string;
  number: number;
  state: "countdown" | "on air" | "whole" | "incomplete";
  /** When its first key is due, by the page's clock. */
  airs: Date;
}

export interface Pick extends ViewOptions {
  /** May be left out if there is one, or all record one game. */
  player?: string;
  /** The one on the air, or else the next, if it is left out. */
  round?: number;
}

/** @internal */
export function describe(source: Source, terms: Terms, outline: { seats: string[]; closed: boolean }, billing: Billing | undefined, rounds: RoundFact[]): MatchInfo {
  const casterDelay = terms.casterDelayMs || Math.min(Math.ceil(terms.delayMs / 2), 30_000);
  const stateOf = ({ end, airsUnixMs }: RoundFact): RoundInfo["state"] => {
    if (end) return end.problem ? "incomplete" : "whole";
    return airsUnixMs > source.hostTime ? "countdown" : "on air";
  };
  return {
    name: terms.name, title: billing?.title ?? "", score: billing?.score ?? "", bestOf: billing?.bestOf ?? 0, game: terms.game || "raw",
    delay: source.venue.pass.seat ? casterDelay : terms.delayMs, sameGame: terms.sameGame, players: outline.seats, closed: outline.closed,
    rounds: rounds.map((round) => ({ player: round.seat, number: round.number, state: stateOf(round), airs: new Date(Number(round.airsUnixMs) - source.venue.clockOffset) }))
      .sort((a, b) => a.airs.getTime() - b.airs.getTime()),
  };
}

/** A match that has been joined. */
export class Match {
  /** @internal */
  readonly source: Source;
  /** @internal */
  readonly programme: Programme;
  readonly #copies: Shared<Copy>;

  /** @internal */
  constructor(source: Source) {
    this.source = source;
    this.programme = new Programme(source);
    this.#copies = new Shared(source.signal, 2000);
  }

  /** Leaves out void rounds. */
  get info(): MatchInfo {
    const { programme, source } = this;
    return describe(source, source.terms, programme, programme.billing, programme.rounds.filter((round) => !programme.isVoid(round.seat, round.number)));
  }

  /** Returns a viewer at once, even if its round has not begun. */
  view(pick: Pick = {}): Viewer {
    const seat = this.#seatOf(pick.player), number = pick.round ?? this.programme.current(seat);
    if (!Number.isInteger(number) || number < 1 || number > 10_000) throw new InvalidError(`there can be no round ${number}: choose from 1 to 10000`);
    const life = within(this.source.signal), viewer = new Viewer(new Round(this, seat, number), pick, life);
    this.source.attend(seat, life.signal);
    return viewer;
  }

  /** @internal */
  open(listing: Listing, signal: AbortSignal): Copy {
    const { programme, source } = this;
    let play: Play;
    try {
      play = new Play(listing.opening);
      if (![source.terms.id, source.venue.pass.terms.id].some((id) => equal(id, play.opening.match))) throw new Error("it is of another match");
    } catch (error) {
      throw new IncompleteError(`the round cannot be read: ${(error as Error).message}`);
    }
    return this.#copies.use(hex(play.id), signal, (life) => {
      const copy = source.receive(play, life);
      const track = (): void => {
        const { end, listed = 0 } = (source.terms.sameGame ? programme.play(play.id) : programme.listingOf(listing)) ?? {};
        copy.end(end && BlockSet.unpack(end.held).max, listed);
      };
      life.addEventListener("abort", source.changed.listen(track));
      track();
      return copy;
    });
  }

  #seatOf(player: string | undefined): string {
    const { seats } = this.programme;
    if (this.source.terms.sameGame) return "";
    const seat = player === undefined && seats.length === 1 ? seats[0] : seats.find((seat) => sameName(seat, String(player ?? "")));
    if (seat === undefined) throw new InvalidError(`${player === undefined ? `the match has ${seats.length} seats` : "the match has no such player"}: choose one of ${seats.join(", ")}`);
    return seat;
  }
}

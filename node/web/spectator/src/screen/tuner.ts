// Chooses what is watched, and goes on from round to round and from match to match.

import { IncompleteError, type Match, type MatchInfo, type RoundInfo, type Spectator, type Viewer, VoidError, live } from "../index.ts";
import { pause, within } from "../time.ts";
import { Arrivals, slack } from "./arrivals.ts";
import { Showing } from "./showing.ts";

/** Whatever is left out is what is on the air. */
export interface Choice {
  match?: string;
  player?: string;
  round?: number;
  from?: number;
}

/** The end of a round stays on the screen for so long. */
const afterglow = 3000;
/** An open match with no game for so long is left for any that is on the air. */
const lull = 300_000;

export const isOver = ({ state }: RoundInfo): boolean => state === "whole" || state === "incomplete";
const isOnAir = ({ rounds }: MatchInfo): boolean => !rounds.every(isOver);

async function until<T>(signal: AbortSignal, find: () => T | undefined | Promise<T | undefined>): Promise<T> {
  for (; ; await pause(100, signal)) {
    const found = await find();
    signal.throwIfAborted();
    if (found !== undefined) return found;
  }
}

export class Tuner {
  match: Match | undefined;
  viewer: Viewer | undefined;
  showing: Showing | undefined;
  /** What has become of the last round, if it was not whole. */
  trouble = "";
  /** What is being waited for, or that nothing more will come. */
  interlude = "";
  readonly #spectator: Spectator;
  readonly #life: AbortSignal;
  readonly #arrivals: Arrivals;
  readonly #pace = { speed: 1, behind: 0 };
  #run: AbortController | undefined;
  #player: string | undefined;
  /** The match that the viewer has asked for by name. */
  #chosen: string | undefined;
  /** The viewer has not chosen to leave what is on the air. */
  #following = true;
  /** The games of a match that was held back are shown from their starts, until one has yet to air. */
  #makingUp = false;

  constructor(spectator: Spectator, life: AbortSignal) {
    this.#spectator = spectator;
    this.#life = life;
    this.#arrivals = new Arrivals(spectator, life);
  }

  /** The screen keeps to what is on the air. */
  get following(): boolean {
    return this.#following && !this.#makingUp;
  }

  /** The screen shows, unasked, a game that aired while its match was held back. */
  get makingUp(): boolean {
    return this.#makingUp;
  }

  get speed(): number {
    return this.#pace.speed;
  }

  set speed(speed: number) {
    this.#pace.speed = speed;
    this.#following &&= speed >= 1;
    if (this.viewer) this.viewer.speed = speed;
  }

  set behind(ms: number) {
    this.#pace.behind = ms;
    if (this.viewer && this.following) this.tune({ match: this.match?.info.name, player: this.#player, round: this.viewer.round, from: live });
    else if (this.viewer) this.viewer.behind = ms;
  }

  hold(held: boolean): void {
    if (this.viewer) [this.viewer.held, this.#following] = [held, false];
  }

  seek(from: number): void {
    const { viewer } = this;
    this.#following = false;
    if (viewer?.progress.phase === "finished") this.tune({ match: this.match?.info.name, player: this.#player, round: viewer.round, from });
    else viewer?.seek(from);
  }

  goLive(): void {
    const { viewer, match } = this, info = match?.info;
    this.speed = 1;
    const onAir = info?.rounds.some((round) => round.number === viewer?.round && round.player === viewer.player && !isOver(round));
    if (!viewer || !onAir || viewer.progress.phase === "finished") return this.tune(info?.closed ? {} : { match: info?.name, player: this.#player });
    [viewer.held, this.#following, this.#makingUp] = [false, true, false];
    this.#arrivals.forget();
    viewer.seek(live);
  }

  /** The choice's match is kept to until it closes. */
  choose(choice: Choice): void {
    this.#chosen = choice.match;
    this.tune(choice);
  }

  tune(choice: Choice): void {
    this.#run?.abort();
    const { signal } = (this.#run = within(this.#life));
    [this.match, this.viewer, this.showing, this.trouble, this.interlude] = [undefined, undefined, undefined, "", ""];
    // Only another seat or position of the same game goes on making up for it.
    [this.#player, this.#makingUp] = [choice.player, this.#makingUp && Number.isFinite(choice.from)];
    if (!this.#makingUp) this.#following = choice.round === undefined || choice.from === live;
    this.#arrivals.forget(this.following ? undefined : choice.match);
    this.#watch(choice, signal).catch((error: Error) => {
      if (!signal.aborted) [this.trouble, this.interlude] = [error.message, "Nothing can be shown"];
    });
  }

  async #watch(choice: Choice, signal: AbortSignal): Promise<void> {
    let name = choice.match ?? await this.#matchAfter(undefined, signal);
    for (let joined: AbortController | undefined; name !== null; [choice, this.#player] = [{}, undefined]) {
      const life = within(signal), match = await this.#spectator.match(name, life.signal);
      signal.throwIfAborted();
      joined?.abort();
      [joined, this.match, this.#makingUp] = [life, match, this.#makingUp || this.#arrivals.wasHeld(match.info)];
      this.#arrivals.forget(name);
      await this.#watchRounds(match, choice, signal);
      if (this.#makingUp) this.#arrivals.madeUp(name);
      this.#makingUp = false;
      name = await this.#matchAfter(match.info.name, signal);
    }
    this.interlude = "That was the last game";
  }

  /** Returns null if none will come. What is over is shown in its order, which gives nothing away. */
  #matchAfter(last: string | undefined, signal: AbortSignal): Promise<string | null> {
    return until(signal, async () => {
      const held = this.#following ? await this.#arrivals.next(signal) : undefined;
      if (held !== undefined) return held;
      const { matches, tournament } = this.#spectator, next = matches[matches.findIndex(({ name }) => name === last) + 1];
      const onAir = matches.find((match) => match.name !== last && isOnAir(match));
      if (!tournament) return next?.name ?? null;
      if (this.#following && onAir) return onAir.name;
      if (next && (!this.#following || (tournament.closed && last === undefined))) return next.name;
      this.interlude = "Waiting for the next match";
      return tournament.closed ? null : undefined;
    });
  }

  async #watchRounds(match: Match, choice: Choice, signal: AbortSignal): Promise<void> {
    for (let { round: least = match.info.closed || this.#makingUp ? 1 : undefined, from } = choice; ; from = undefined) {
      const since = Date.now(), round = await until(signal, () => {
        const found = this.#roundFrom(match.info, least);
        return found === undefined && this.#isLeftBehind(match.info, Date.now() - since) ? null : found;
      });
      signal.throwIfAborted();
      if (!round) return;
      this.#makingUp &&= isOver(round) || round.airs.getTime() + slack < Date.now();
      // Whoever stays behind may still be watching live what is over for the others.
      this.#following &&= this.#makingUp || !isOver(round) || (this.#pace.behind > 0 && from === live);
      // A match that came late beside one that is watched live was not waited for.
      if (this.following) this.#arrivals.forget();
      const viewer = match.view({ player: round.player, round: round.number, from: from ?? (this.following ? live : 0), edits: true, ...this.#pace });
      const showing = new Showing(match.info.game), viewing = within(signal), told = this.trouble;
      viewing.signal.addEventListener("abort", () => viewer.close());
      [this.viewer, this.showing, this.interlude, least] = [viewer, showing, "", round.number + 1];
      try {
        for await (const record of viewer) {
          showing.take(record);
          if (told && record.time > 10_000 && !signal.aborted) this.trouble = "";
        }
      } catch (error) {
        if (signal.aborted || !(error instanceof IncompleteError)) throw error;
        this.trouble = error.message;
        if (error instanceof VoidError) this.showing = undefined;
      } finally {
        viewing.abort();
      }
      await pause(afterglow, signal);
    }
  }

  /** An organiser need not close a match: its players' games go to their newest. */
  #isLeftBehind({ name, players }: MatchInfo, waited: number): boolean {
    if (name === this.#chosen) return false;
    const { matches } = this.#spectator, at = matches.findIndex((match) => match.name === name);
    return matches.some((other, i) => i !== at && isOnAir(other) &&
      (i > at && other.players.some((player) => players.includes(player)) || this.#following && waited > lull));
  }

  /** Returns the first round from a number on, or else the one on the air, or null if none will come. */
  #roundFrom({ rounds, closed, sameGame }: MatchInfo, least: number | undefined): RoundInfo | null | undefined {
    const own = rounds.filter(({ player }) => sameGame || player === (this.#player ?? player));
    const kept = ({ player }: RoundInfo): number => Number(player === this.viewer?.player);
    own.sort((a, b) => a.number - b.number || kept(b) - kept(a));
    const found = least === undefined ? own.find((round) => !isOver(round)) : own.find(({ number }) => number >= least);
    if (!found) [this.interlude, this.#makingUp] = ["Waiting for the next game", this.#makingUp && closed];
    return found ?? (closed ? null : undefined);
  }
}

// The nodes' JSON, as far as the pages read it. Only the type checker sees this file.

type Tone = "good" | "warn" | "bad" | "info" | "quiet";

type Noun = "match" | "tournament";

interface Recording {
  sealed: number;
  spread: number;
  released: number;
  missing?: string;
  repair_seconds?: number;
  paused?: boolean;
  resent: number;
  connected: boolean;
  ended: boolean;
  confirmed: boolean;
  cut_short?: string;
}

interface Play {
  seat: string;
  followed: boolean;
  diverged?: string;
  recording?: Recording;
}

interface Round {
  seat: string;
  number: number;
  state: "countdown" | "on air" | "whole" | "incomplete" | "void" | "unsent";
  airs: string;
  problem?: string;
  recording?: Recording;
  plays?: Play[];
  aired_seconds?: number;
  stalled?: boolean;
}

interface Progress {
  seat: string;
  round: number;
  phase: "waiting" | "countdown" | "catching up" | "playing" | "paused" | "stalled" | "finished";
  reason?: string;
  airs_in_seconds: number;
  position_seconds: number;
  released_seconds: number;
  bytes: number;
  details?: Record<string, string>;
}

interface Member {
  kind: string;
  name: string;
  left: boolean;
  muted: boolean;
}

interface Match {
  name: string;
  delay_seconds: number;
  caster_delay_seconds?: number;
  seats: string[];
  closed: boolean;
  audience: number;
  rounds: Round[];
  problem?: string;
  roster?: Member[];
  viewers?: Progress[];
  owed?: number;
  assets?: { count: number; whole: number; failed: number; size: number; held: number };
  chat?: { name?: string; muted?: boolean; typing?: string[]; latest?: number; slow_seconds?: number; closed?: boolean };
  tournament?: string;
  title?: string;
  best_of?: number;
  score?: string;
  headline?: string;
  next?: string;
  presence?: { name: string; kind: string; connected: boolean; ready: boolean }[];
}

/** Or a tournament. */
interface HostMatch extends Match {
  /** The dashboard sets this. */
  noun: Noun;
  /** The names of a tournament's. */
  matches?: string[];
  lead_seconds: number;
  interval_seconds: number;
  game: string;
  same_game: boolean;
  hold_pauses: boolean;
  shield: boolean;
  direct: boolean;
  listing: "listed" | "private" | "held back" | "no page";
  needs_relay: boolean;
  players: string[];
  casters: string[];
  archives: string[];
  received_bytes_per_second: number | null;
  sent_bytes_per_second: number | null;
  missing_uplink_bytes_per_second?: number;
}

interface PublicMatch extends Match {
  game: string;
  same_game: boolean;
  watch_ticket: string;
  watch_flags: string;
}

interface PublicTournament extends PublicMatch {
  matches: PublicMatch[];
}

interface Traffic {
  neighbours: number;
  snapshots_fetched: number;
  snapshots_served: number;
  forged_blocks: number;
  forged_keys: number;
  replayed_blocks: number;
  oversized: number;
  malformed: number;
  floods: number;
  refused: number;
  offences?: { time: string; peer: string; reason: string }[];
}

interface Status {
  role: string;
  addrs: string[];
  matches: Match[];
  tournaments?: Match[];
  behind_seconds?: number;
  following?: { match: string; seat: string; chosen_match?: string; chosen_seat?: string };
  traffic: Traffic;
}

interface SeatSample {
  time: string;
  gaps: number | null;
  round_trip_seconds: number | null;
  clock_offset_seconds: number | null;
  path?: string;
  resends_asked: number;
  resends_answered: number;
  resends_failed: number;
  duplicates: number;
}

interface Diagnostics {
  samples: { time: string; audience: number; bytes_received: number; bytes_sent: number }[];
  seats: { seat: string; samples: SeatSample[] }[];
}

interface MatchEvent {
  number: number;
  time: string;
  public: boolean;
  text: string;
}

interface Message {
  from: string;
  text?: string;
  marker?: { x: number; y: number };
  typing?: boolean;
  time: string;
  channel: string;
}

interface ChatLine extends Message {
  number: number;
}

type Ending = "whole" | "incomplete" | "stopped";

interface Issued {
  kind: string;
  seat?: string;
  ticket: string;
}

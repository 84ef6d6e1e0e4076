/** One write by the game. */
export interface GameRecord {
  /** How far into the round it was written, in milliseconds. */
  time: number;
  data: Uint8Array;
  /** A viewer can start here. */
  keyframe: boolean;
  /** All but the last two are the game's file, in order, and an unknown one is of a later version. A rewrite replaces bytes of the game's file from offset on. A revision cuts the file back to there, and goes on. */
  section: "body" | "head" | "tail" | "aside" | "unknown" | "rewrite" | "revision";
  offset: number;
  /** It does not follow the record before it, since the viewer has moved. The game starts afresh from it. */
  jumped?: boolean;
}

// Whose word is taken for a play's newest block, once the highest claim has led nowhere. Anybody can claim a block that does not exist.

import { now } from "../../time.ts";
import { pick } from "../supply.ts";
import type { Supplier } from "./puller.ts";

/** How long a neighbour's word may bring no higher block. */
const witnessTime = 1500;

export class Witness {
  #who: Supplier | undefined;
  /** When the wait for a block above ours began. */
  #since: number | undefined;
  #ours = 0;

  /** Returns the witness's highest block, if there is a witness. */
  claim(suppliers: Supplier[]): number | undefined {
    return suppliers.find((s) => s === this.#who)?.have.max;
  }

  /**
   * Takes in whether the page is stuck at one block, on the word that there is another.
   * If that lasts, it turns to one who says otherwise: an introducer every other time, and else anybody.
   */
  judge(suppliers: Supplier[], stuck: boolean, ours: number, believed: number): void {
    if (ours !== this.#ours) [this.#who, this.#since, this.#ours] = [undefined, undefined, ours];
    if (!stuck) return void (this.#since = undefined);
    if (now() - (this.#since ??= now()) < witnessTime) return;
    const others = suppliers.filter((s) => s.have.max > ours && s.have.max !== believed);
    const next = pick(others.filter((s) => s.scarce === !this.#who?.scarce)) ?? pick(others);
    if (next) [this.#who, this.#since] = [next, now()];
  }
}

export const runs = Number(process.env.FUZZ_RUNS ?? 1000);

let state = Number(process.env.FUZZ_SEED ?? 1);

export function below(limit) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}

/** Changes, adds or drops a few bytes. */
export function damaged(bytes) {
  const changed = [...bytes];
  for (let edits = 1 + below(3); edits > 0; edits--) changed.splice(below(changed.length), below(2), ...Array.from({ length: below(2) }, () => below(256)));
  return Uint8Array.from(changed);
}

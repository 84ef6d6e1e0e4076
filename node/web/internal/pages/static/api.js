// Talking to the node that served the page.

// The secret comes in the fragment, which browsers send to nobody, and is kept in
// sessionStorage, which belongs to this tab and this port. A cookie would go to
// every port of the machine.
const secretKey = "delaycast-secret";
const retryMs = 1000;
const patienceMs = 10_000;

/** The node's clock minus this device's. */
let skewMs = 0;

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} secret */
export function signIn(secret) {
  // Anything else could not go in a header.
  sessionStorage.setItem(secretKey, secret.replace(/[^!-~]/g, ""));
}

export const hasSecret = () => Boolean(sessionStorage.getItem(secretKey));

function takeSecret() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const secret = fragment.get("secret");
  if (secret === null) return;
  signIn(secret);
  fragment.delete("secret");
  history.replaceState(null, "", location.pathname + location.search + (String(fragment) && `#${fragment}`));
}
takeSecret();
addEventListener("hashchange", takeSecret);

/** The node's time, in milliseconds. */
export const now = () => Date.now() + skewMs;

/** @param {string} time */
export const secondsUntil = (time) => (Date.parse(time) - now()) / 1000;

/**
 * @param {string} route
 * @param {RequestInit} init
 */
async function send(route, init) {
  const headers = hasSecret() ? { Authorization: `Bearer ${sessionStorage.getItem(secretKey)}` } : undefined;
  const response = await fetch(route, { ...init, headers }).catch(() => {
    throw new Refusal("the node does not answer: check that it is running", 0);
  });
  const time = response.headers.get("Delaycast-Time");
  // Following every answer's jitter would make a countdown stutter.
  if (time && Math.abs(Number(time) - now()) > 400) skewMs = Number(time) - Date.now();
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Refusal(body?.error ?? `the node answered with status ${response.status}`, response.status);
}

/**
 * @param {string} route
 * @param {Record<string, string>} [query]
 */
export async function get(route, query) {
  return (await send(query ? `${route}?${new URLSearchParams(query)}` : route, { signal: AbortSignal.timeout(patienceMs) })).json();
}

/**
 * @param {string} route
 * @param {object} request
 */
export async function post(route, request) {
  return (await send(route, { method: "POST", body: JSON.stringify(request) })).json();
}

/**
 * Saves an answer as a file, once all of it has come. A link could not carry the secret.
 * @param {string} route
 * @param {string} name
 */
export async function download(route, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send(route, {})).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {unknown} error */
export const asRefusal = (error) => (error instanceof Refusal ? error : new Refusal("the node broke off its answer: check that it is running", 0));

/**
 * Runs work now and after each pause, until the signal. Runs never overlap.
 * @param {number} pauseMs
 * @param {() => Promise<unknown>} work
 * @param {AbortSignal} [signal]
 */
export async function repeat(pauseMs, work, signal) {
  while (!signal?.aborted) {
    await work().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/**
 * Reads a stream of JSON lines, and opens it again when it breaks.
 * @param {string} route
 * @param {(value: any) => void} hear
 * @param {(problem: Refusal | null) => void} tell Gets null once the stream is open.
 * @param {AbortSignal} [signal]
 */
export function follow(route, hear, tell, signal) {
  return repeat(retryMs, async () => {
    try {
      const body = /** @type {ReadableStream} */ ((await send(route, { signal })).body);
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      tell(null);
      for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop() ?? "";
        for (const line of lines) if (line) hear(JSON.parse(line));
      }
      tell(asRefusal(null));
    } catch (error) {
      tell(asRefusal(error));
    }
  }, signal);
}

// Talking to the node that served the page.

// The secret comes in the fragment, which browsers send to nobody, and is kept in
// sessionStorage, which belongs to this tab and this port. A cookie would go to
// every port of the machine.
const secretKey = "delaycast-secret";
const retryMs = 1000;
const patienceMs = 10_000;
/** How long after the node was last heard it may still start on an order. */
const orderMs = 4000;

/** The node's clock minus this device's. */
let skewMs = 0;
let admin = false;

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

export const silence = new Refusal("the node does not answer: check that it is running", 0);

/** @param {string} given */
export function signIn(given) {
  // Anything else could not go in a header.
  sessionStorage.setItem(secretKey, given.replace(/[^!-~]/g, ""));
}

export function signOut() {
  sessionStorage.removeItem(secretKey);
  location.reload();
}

const fragment = () => new URLSearchParams(location.hash.slice(1));

// An overlay's address is pasted into another program, so it keeps its secret, which opens nothing else.
const isOverlay = location.pathname.endsWith("/overlay");
const secret = () => (isOverlay && fragment().get("secret")) || sessionStorage.getItem(secretKey);

export const hasSecret = () => Boolean(secret());

/** Whether the node takes orders from this page. */
export const isAdmin = () => admin;

function takeSecret() {
  const rest = fragment();
  const given = rest.get("secret");
  if (given === null || isOverlay) return false;
  signIn(given);
  rest.delete("secret");
  history.replaceState(null, "", location.pathname + location.search + (String(rest) && `#${rest}`));
  return true;
}
takeSecret();
addEventListener("hashchange", () => takeSecret() && location.reload());

/** The node's time, in milliseconds. */
export const now = () => Date.now() + skewMs;

/** @param {string} time */
export const secondsUntil = (time) => (Date.parse(time) - now()) / 1000;

/**
 * @param {string} route
 * @param {RequestInit} init
 */
async function send(route, init) {
  const headers = new Headers(init.headers);
  if (hasSecret()) headers.set("Authorization", `Bearer ${secret()}`);
  const response = await fetch(route, { ...init, headers }).catch(() => {
    throw silence;
  });
  const time = response.headers.get("Delaycast-Time");
  // Following every answer's jitter would make a countdown stutter.
  if (time && Math.abs(Number(time) - now()) > 400) skewMs = Number(time) - Date.now();
  if (response.ok) {
    admin = response.headers.has("Delaycast-Admin");
    return response;
  }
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
 * Posts an order that must not take effect once it has been given up. It is sent only to a node
 * that has just answered, and lapses soon after.
 * @param {string} route
 * @param {object} request
 * @param {{signal: AbortSignal, sent: () => void}} [undo] The signal calls it off, until it is sent.
 */
export async function order(route, request, undo) {
  const heard = await send("api/ping", { signal: AbortSignal.timeout(patienceMs) }).catch(() => {
    throw new Refusal("the node does not answer, so nothing was done: check that it is running", 0);
  });
  undo?.signal.throwIfAborted();
  undo?.sent();
  const headers = { "Delaycast-Deadline": String(Number(heard.headers.get("Delaycast-Time")) + orderMs) };
  const answer = await send(route, { method: "POST", headers, body: JSON.stringify(request), signal: AbortSignal.timeout(orderMs + patienceMs) }).catch((error) => {
    throw error === silence ? new Refusal("the node has stopped answering. Unless it had begun on this, it never will: see how things stand before you try again", 0) : error;
  });
  return answer.json();
}

/**
 * Saves an answer as a file, once all of it has come. A link could not carry the secret.
 * @param {string} route
 * @param {Record<string, string>} [query]
 */
export async function download(route, query) {
  const response = await send(`${route}?${new URLSearchParams(query)}`, {});
  const [, encoded, plain] = /filename(?:\*=utf-8''(.*)|="?([^"]*))/.exec(response.headers.get("Content-Disposition") ?? "") ?? [];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = encoded ? decodeURIComponent(encoded) : plain;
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

// One libp2p peer: its connections, and the hello with which each lane starts.

import { generateKeyPair } from "@libp2p/crypto/keys";
import type { Connection, Ed25519PrivateKey, Libp2p, PeerId, Stream } from "@libp2p/interface";
import { noise } from "@libp2p/noise";
import { webRTCDirect } from "@libp2p/webrtc";
import { yamux } from "@libp2p/yamux";
import { createLibp2p } from "libp2p";
import { Offence, equal, hex, none } from "../format/bytes.ts";
import { CallerTunnelSchema, FrontOpenedSchema } from "../pb/front_pb.ts";
import { CallerHelloSchema } from "../pb/gossip_pb.ts";
import { inBackground, now, pause, within } from "../time.ts";
import { Line, Silence, answerTime, maxRequest } from "./line.ts";
import { type Pipe, PipeConnection, pipeOf } from "./pipe.ts";
import { proofOf } from "./proof.ts";
import type { Server } from "./routes.ts";
import { spare } from "./thrift.ts";
import { Uplink } from "./uplink.ts";

/** Names a match, with the key that every ticket of it yields. */
export interface Admission {
  match: Uint8Array;
  key: Uint8Array;
}

/** Answers a call whose proof is good. The line ends when it returns. */
export type Answerer = (lane: string, channel: string, line: Line) => Promise<void>;

const lanes = ["mesh", "live", "pull", "bulk", "log"];
const dialTime = 8000;
/** Further addresses are tried so far apart, and WebSockets once UDP has had its chance. */
const stagger = 250;
const udpChance = 750;
/** A connection that has no lane is closed after so long. */
const linger = 3000;
const banTime = 600_000;
const maxBans = 1024;

export const bytesOf = (id: PeerId): Uint8Array => id.toMultihash().bytes;

type Parts = Parameters<ReturnType<typeof webRTCDirect>>[0];

export class Node {
  readonly key: Ed25519PrivateKey;
  readonly uplink = new Uplink();
  readonly #libp2p: Libp2p<{ parts: { parts: Parts } }>;
  readonly #life = new AbortController();
  readonly #matches = new Map<string, { admission: Admission; answer: Answerer }>();
  readonly #dials = new Map<string, Promise<Connection>>();
  readonly #lines = new WeakMap<Connection, { count: number; timer?: ReturnType<typeof setTimeout> }>();
  readonly #banned = new Map<string, number>();

  private constructor(key: Ed25519PrivateKey, libp2p: Libp2p<{ parts: { parts: Parts } }>) {
    this.key = key;
    this.#libp2p = libp2p;
    libp2p.addEventListener("connection:open", ({ detail }) => this.#use(detail, 0));
  }

  static async start(): Promise<Node> {
    const privateKey = await generateKeyPair("Ed25519");
    const libp2p = await createLibp2p({
      privateKey,
      transports: [webRTCDirect({ rtcConfiguration: { iceServers: [] } })],
      connectionEncrypters: [noise()],
      streamMuxers: [yamux({ enableKeepAlive: false })],
      // Each lane has heartbeats of its own.
      connectionMonitor: { enabled: false },
      connectionManager: { inboundConnectionThreshold: 64 },
      services: { parts: (parts: Parts) => ({ parts }) },
    });
    const node = new Node(privateKey, libp2p);
    for (const lane of lanes) await libp2p.handle(protocolOf(lane), (stream, connection) => node.#answer(lane, stream, connection));
    return node;
  }

  get id(): PeerId {
    return this.#libp2p.peerId;
  }

  /** Aborts when the node stops. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  async stop(): Promise<void> {
    this.#life.abort(new Error("the spectator is closed"));
    for (const connection of this.#libp2p.getConnections()) connection.abort(new Error("the spectator is closed"));
    await this.#libp2p.stop();
  }

  /** Answers a match's callers until the signal aborts. */
  serve(admission: Admission, answer: Answerer, signal: AbortSignal): void {
    this.#matches.set(hex(admission.match), { admission, answer });
    signal.addEventListener("abort", () => this.#matches.delete(hex(admission.match)));
  }

  connection(id: PeerId): Connection | undefined {
    return this.#libp2p.getConnections(id).findLast((connection) => connection.status === "open");
  }

  /** Returns a connection to a server, by whichever way gets through first. */
  connect(server: Server): Promise<Connection> {
    const name = server.id.toString(), open = this.connection(server.id);
    if (this.isBanned(server.id)) return Promise.reject(new Error("it broke the protocol"));
    if (open) return Promise.resolve(open);
    const dial = this.#dials.get(name) ?? this.#race(server).finally(() => this.#dials.delete(name));
    this.#dials.set(name, dial);
    return dial;
  }

  /** Runs Noise and yamux over a pipe, which is closed if the peer is another. */
  async upgrade(pipe: Pipe, direction: "inbound" | "outbound", remotePeer: PeerId, signal: AbortSignal): Promise<Connection> {
    const { upgrader, logger } = this.#libp2p.services.parts.parts;
    const carrier = new PipeConnection(pipe, direction, logger.forComponent("delaycast:pipe"));
    carrier.remoteAddr = carrier.remoteAddr.encapsulate(`/p2p/${remotePeer.toString()}`);
    try {
      if (direction === "outbound") return await upgrader.upgradeOutbound(carrier, { signal });
      await upgrader.upgradeInbound(carrier, { signal });
      return this.connection(remotePeer) ?? (await Promise.reject(new Error("another peer has answered")));
    } catch (error) {
      pipe.close();
      throw error;
    }
  }

  /** Opens a lane, and gives its line to talk. A peer that breaks the protocol there is banned. */
  async call<T>(connection: Connection, admission: Admission, lane: string, channel: string, signal: AbortSignal, talk: (line: Line) => Promise<T>): Promise<T> {
    const line = await this.#open(connection, admission, lane, channel, signal);
    return this.#guard(line, talk);
  }

  isBanned(id: PeerId): boolean {
    return (this.#banned.get(id.toString()) ?? 0) > now();
  }

  ban(id: PeerId): void {
    if (this.#banned.size >= maxBans) this.#banned.delete(this.#banned.keys().next().value!);
    this.#banned.set(id.toString(), now() + banTime);
    for (const connection of this.#libp2p.getConnections(id)) connection.abort(new Error("it is banned"));
  }

  async #guard<T>(line: Line, talk: (line: Line) => Promise<T>): Promise<T> {
    try {
      return await talk(line);
    } catch (error) {
      if (error instanceof Offence) this.ban(line.connection.remotePeer);
      // Or the next call would be made on a connection that has died with a restart, or with a change of network.
      if (error instanceof Silence) line.connection.abort(error);
      throw error;
    } finally {
      line.abort();
    }
  }

  async #open(connection: Connection, { match, key }: Admission, lane: string, channel: string, signal: AbortSignal): Promise<Line> {
    const deadline = AbortSignal.timeout(answerTime);
    this.#use(connection, 1);
    try {
      const line = this.#lineOf(await connection.newStream(protocolOf(lane), { signal: deadline }), connection, signal);
      line.send(CallerHelloSchema, { match, channel, proof: proofOf(key, bytesOf(this.id), bytesOf(connection.remotePeer)) });
      return line;
    } catch (error) {
      if (deadline.aborted) connection.abort(new Silence("no answer"));
      throw error;
    } finally {
      this.#use(connection, -1);
    }
  }

  #lineOf(stream: Stream, connection: Connection, signal: AbortSignal): Line {
    spare(stream);
    const line = new Line(stream, connection, signal);
    if (!line.signal.aborted) this.#use(connection, 1);
    line.signal.addEventListener("abort", () => this.#use(connection, -1));
    return line;
  }

  #use(connection: Connection, change: number): void {
    const use = this.#lines.get(connection) ?? { count: 0 };
    this.#lines.set(connection, use);
    clearTimeout(use.timer);
    if ((use.count += change) === 0) use.timer = setTimeout(() => connection.abort(new Error("it is idle")), linger);
  }

  #answer(lane: string, stream: Stream, connection: Connection): void {
    if (this.isBanned(connection.remotePeer)) return connection.abort(new Error("it is banned"));
    inBackground(this.#guard(this.#lineOf(stream, connection, this.signal), async (line) => {
      const hello = await line.receive(CallerHelloSchema, maxRequest), match = this.#matches.get(hex(hello.match));
      if (match && equal(hello.proof, proofOf(match.admission.key, bytesOf(connection.remotePeer), bytesOf(this.id)))) await match.answer(lane, hello.channel, line);
      else await line.refuse("it has no match for this ticket");
    }));
  }

  async #race(server: Server): Promise<Connection> {
    const race = within(this.signal), { signal } = race, timer = setTimeout(() => race.abort(new Error("no answer")), dialTime);
    const direct = "RTCPeerConnection" in globalThis ? server.direct : [];
    const ways: (readonly [after: number, dial: () => Promise<Connection>])[] = [
      ...direct.map((address, i) => [i * stagger, () => this.#libp2p.services.parts.parts.transportManager.dial(address, { signal })] as const),
      ...server.sockets.map((url, i) => [i * stagger + (direct.length > 0 ? udpChance : 0),
        async () => this.upgrade(await pipeOf(new WebSocket(url), signal), "outbound", server.id, signal)] as const),
      ...server.fronts.map((front, i) => [i * 4 * stagger, () => this.#tunnel(front, server.id, signal)] as const),
    ];
    try {
      return await Promise.any(ways.map(async ([after, dial]) => {
        if (after > 0) await pause(after, signal);
        return dial();
      }));
    } finally {
      clearTimeout(timer);
      race.abort(new Error("another way was faster"));
    }
  }

  async #tunnel(front: Server, to: PeerId, signal: AbortSignal): Promise<Connection> {
    const line = await this.#open(await this.connect(front), { match: new Uint8Array(16), key: none }, "tunnel", "", this.signal);
    try {
      line.send(CallerTunnelSchema, { to: bytesOf(to) });
      await line.receive(FrontOpenedSchema, maxRequest);
    } catch (error) {
      line.abort();
      throw error;
    }
    return this.upgrade(line.pipe(), "outbound", to, signal);
  }
}

const protocolOf = (lane: string): string => `/delaycast/${lane}/1`;

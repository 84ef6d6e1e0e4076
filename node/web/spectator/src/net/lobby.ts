// Pages find each other in an introducer's lobby, and pass there what WebRTC needs to connect them.

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Connection, PeerId } from "@libp2p/interface";
import { peerIdFromMultihash } from "@libp2p/peer-id";
import { decode as decodeDigest } from "multiformats/hashes/digest";
import { LobbySchema, type Signal, SignalSchema } from "../pb/gossip_pb.ts";
import { inBackground, now, within } from "../time.ts";
import { type Line, decode, encode, maxControl } from "./line.ts";
import { type Node, bytesOf } from "./node.ts";
import { pipeOf } from "./pipe.ts";

const heartbeat = 20_000;
const silence = 75_000;
const meetingTime = 10_000;
const maxMeetings = 6;
/** A browser makes only so many connections. So a page's offer is answered once in so long, and those of so many pages. */
const offerGap = 5000;
const maxAnswered = 32;
/** A machine has few addresses, and each of a peer's is one to which we send packets. */
const maxCandidates = 8;

/** One attempt at a connection to another page. */
interface Meeting {
  life: AbortController;
  link: RTCPeerConnection;
  offered: boolean;
  heard: number;
}

export interface LobbyHost {
  /** Hears of other pages, after {@link Lobby.ask}. */
  named(pages: PeerId[]): void;
  takesCallers(): boolean;
}

export class Lobby {
  readonly #node: Node;
  readonly #line: Line;
  readonly #mirrors: string[];
  readonly #host: LobbyHost;
  readonly #meetings = new Map<string, Meeting>();
  /** When each page's offer was last answered. */
  readonly #answered = new Map<string, number>();

  constructor(node: Node, line: Line, mirrors: string[], host: LobbyHost) {
    this.#node = node;
    this.#line = line;
    this.#mirrors = mirrors.slice(0, 2);
    this.#host = host;
  }

  get busy(): boolean {
    return this.#meetings.size > 0;
  }

  /** Stays until the line ends. */
  async run(): Promise<never> {
    const timer = setInterval(() => this.#line.send(LobbySchema, {}), heartbeat);
    try {
      for (this.ask(); ; ) {
        const { ask, pages, peer, signal } = await this.#line.receive(LobbySchema, maxControl, silence);
        if (ask) this.#host.named(pages.slice(0, 12).map(idOf));
        if (signal.length > 0) inBackground(this.#hear(idOf(peer), signal));
      }
    } finally {
      clearInterval(timer);
    }
  }

  ask(): void {
    this.#line.send(LobbySchema, { ask: true });
  }

  leave(): void {
    this.#line.abort();
  }

  /** Connects to another page that is in the lobby. */
  async meet(page: PeerId): Promise<Connection> {
    const open = this.#node.connection(page);
    if (open) return open;
    if (this.#meetings.has(page.toString())) throw new Error("it is calling us");
    return this.#connect(page, undefined);
  }

  async #hear(page: PeerId, bytes: Uint8Array): Promise<void> {
    const signal: Signal = decode(SignalSchema, bytes), meeting = this.#meetings.get(page.toString());
    if (signal.offer) {
      // If both have offered at once, the lower id's offer stands.
      if (meeting?.offered && this.#node.id.toString() < page.toString()) return;
      if (!this.#mayOffer(page.toString())) return;
      meeting?.life.abort();
      if (this.#meetings.size < maxMeetings && this.#host.takesCallers() && !this.#node.isBanned(page)) await this.#connect(page, signal.offer);
    } else if (signal.answer) {
      if (meeting?.offered) await meeting.link.setRemoteDescription({ type: "answer", sdp: withoutCandidates(signal.answer) });
    } else if (meeting && meeting.heard++ < maxCandidates) {
      await meeting.link.addIceCandidate({ candidate: signal.candidate, sdpMLineIndex: 0 });
    }
  }

  #mayOffer(name: string): boolean {
    for (const [other, at] of this.#answered) if (now() - at > offerGap) this.#answered.delete(other);
    if (this.#answered.has(name) || this.#answered.size >= maxAnswered) return false;
    this.#answered.set(name, now());
    return true;
  }

  async #connect(page: PeerId, offer: string | undefined): Promise<Connection> {
    const link = new RTCPeerConnection({ iceServers: this.#mirrors.map((urls) => ({ urls })) }), name = page.toString();
    const meeting: Meeting = { life: within(this.#node.signal), link, offered: offer === undefined, heard: 0 }, { signal } = meeting.life;
    const timer = setTimeout(() => meeting.life.abort(), meetingTime);
    const tell = (step: MessageInitShape<typeof SignalSchema>): void => this.#line.send(LobbySchema, { peer: bytesOf(page), signal: encode(SignalSchema, step) });
    this.#meetings.set(name, meeting);
    signal.addEventListener("abort", () => {
      clearTimeout(timer);
      if (this.#meetings.get(name) === meeting) this.#meetings.delete(name);
    });
    let told = 0;
    link.onicecandidate = ({ candidate }) => {
      if (candidate?.candidate && candidate.protocol !== "tcp" && told++ < maxCandidates) tell({ candidate: candidate.candidate });
    };
    const channel = link.createDataChannel("", { negotiated: true, id: 0 });
    const opened = pipeOf(channel, signal, () => link.close());
    inBackground(opened);
    try {
      if (offer !== undefined) await link.setRemoteDescription({ type: "offer", sdp: withoutCandidates(offer) });
      await link.setLocalDescription();
      tell({ [meeting.offered ? "offer" : "answer"]: link.localDescription!.sdp });
      return await this.#node.upgrade(await opened, meeting.offered ? "outbound" : "inbound", page, signal);
    } finally {
      meeting.life.abort();
    }
  }
}

const idOf = (bytes: Uint8Array): PeerId => peerIdFromMultihash(decodeDigest(bytes));

/** Candidates come one by one, where they are counted. */
const withoutCandidates = (sdp: string): string => sdp.replace(/^a=candidate:.*\r?\n/gm, "");

import type { MessageInitShape } from "@bufbuild/protobuf";
import type { PeerId } from "@libp2p/interface";
import { Offence } from "../format/bytes.ts";
import { type Line, maxControl } from "../net/line.ts";
import type { Server } from "../net/routes.ts";
import { type News, NewsSchema } from "../pb/gossip_pb.ts";
import { Bar, now } from "../time.ts";

/** Under the protocol's 3 s, since a hidden tab's timers come up to a second late. */
const heartbeat = 2000;
const silence = 8000;
/** So many messages of the chat may wait for a neighbour, so many go in one frame, and each costs so many points. */
const chatQueue = 128;
const chatPerNews = 16;
const chatCost = 5;

export type Tidings = Pick<MessageInitShape<typeof NewsSchema>, "plays" | "logHead" | "pulse">;

/** What a peer may spend: so much a second, after a burst. */
export class Budget {
  readonly #rate: number;
  readonly #burst: number;
  #left: number;
  #at = now();

  constructor(rate: number, burst: number) {
    this.#rate = rate;
    this.#left = this.#burst = burst;
  }

  charge(cost: number): void {
    this.#left = Math.min(this.#left + ((now() - this.#at) * this.#rate) / 1000, this.#burst) - cost;
    this.#at = now();
    if (this.#left < 0) throw new Offence("a flood");
  }
}

/** A peer with which a mesh lane is open. */
export class Neighbour {
  readonly line: Line;
  /** Set if it is an introducer. */
  readonly server: Server | undefined;
  readonly dialled: boolean;
  /** It would like us to leave. */
  crowded = false;
  readonly since = now();
  /** When it last told us of a key or a pulse, which shows that it has a way to the host other than through us. */
  usefulAt = -Infinity;
  /** Its log's number, and the highest that we have told it. */
  logHead = 0;
  toldHead = 0;
  /** The time of the newest pulse that either has sent the other. */
  pulseTime = 0n;
  transfers = 0;
  readonly points = new Budget(200, 2000);
  readonly hashes = new Budget(20_000, 2 ** 21);
  readonly logBar = new Bar();
  readonly #tell: (to: Neighbour) => Tidings | undefined;
  readonly #chat: Uint8Array[] = [];
  #toldAt = now();
  #woken = false;

  /** tell returns what the neighbour has not heard, if that is worth a message. */
  constructor(line: Line, server: Server | undefined, dialled: boolean, tell: (to: Neighbour) => Tidings | undefined) {
    this.line = line;
    this.server = server;
    this.dialled = dialled;
    this.#tell = tell;
  }

  get id(): PeerId {
    return this.line.connection.remotePeer;
  }

  /** Sends a message of the chat, unless the neighbour is too slow for it. */
  post(boxed: Uint8Array): void {
    if (this.#chat.length < chatQueue) this.#chat.push(boxed);
    this.wake();
  }

  /** But for the chat, each message is made from the present state, so a slow neighbour costs no memory. */
  wake(): void {
    if (this.#woken) return;
    this.#woken = true;
    queueMicrotask(() => {
      this.#woken = false;
      if (this.line.signal.aborted || this.line.congested) return;
      const news = this.#tell(this), chat = this.#chat.splice(0, chatPerNews);
      if (!news && chat.length === 0 && now() - this.#toldAt < heartbeat) return;
      this.#toldAt = now();
      this.line.send(NewsSchema, { ...news, chat });
      if (this.#chat.length > 0) this.wake();
    });
  }

  /** Hears news until either end gives up. */
  async listen(hear: (news: News) => void): Promise<never> {
    for (this.wake(); ; this.wake()) {
      const news = await this.line.receive(NewsSchema, maxControl, silence);
      this.points.charge(1 + Math.floor(news.plays.length / 8) + chatCost * news.chat.length);
      hear(news);
    }
  }
}

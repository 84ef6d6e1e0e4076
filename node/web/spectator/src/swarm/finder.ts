// Finds a channel's neighbours: an introducer at first, and then other pages in its place.

import type { Connection, PeerId } from "@libp2p/interface";
import { Refusal, maxControl } from "../net/line.ts";
import { Lobby } from "../net/lobby.ts";
import type { Server } from "../net/routes.ts";
import { CalleeWelcomeSchema, CallerJoinSchema } from "../pb/gossip_pb.ts";
import { Bar, inBackground, now } from "../time.ts";
import type { Channel } from "./channel.ts";

const wantDialled = 3;
/** A page waits in the lobby for callers until it has so many neighbours. */
const wantPages = 6;
/** A page that has told us of a key or a pulse so lately has a way to the host. */
const usefulTime = 5000;
/** One that has not for so long, and takes nothing, makes room for another. */
const uselessTime = 30_000;

export class Finder {
  readonly #channel: Channel;
  #calling = false;
  #lastFailed = false;
  readonly #callBar = new Bar();
  #turn = Math.floor(Math.random() * 64);
  #visitAt = Infinity;
  #lobby: Lobby | "opening" | undefined;
  readonly #lobbyBar = new Bar();
  readonly #askBar = new Bar();
  /** The lobby has named nobody yet, and may. */
  #unanswered = true;
  #named: PeerId[] = [];
  readonly #dialling = new Set<string>();
  /** Pages that could not be reached or had no room, oldest first. */
  readonly #failed = new Set<string>();

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** Whether other pages may be neighbours in a moment. */
  get meeting(): boolean {
    return this.#dialling.size > 0 || (this.#unanswered && this.#lobby !== undefined);
  }

  step(): void {
    const channel = this.#channel, { pages, starved } = channel;
    const servers = [...channel.neighbours.values()].filter((neighbour) => neighbour.server);
    const needy = channel.neighbours.size === 0 || (starved && servers.length < 2) || (servers.length === 0 && pages.length < 2);
    if (!this.#calling && !this.#callBar.holds && (needy || (servers.length === 0 && now() >= this.#visitAt))) inBackground(this.#call(needy));
    const useful = pages.filter((page) => now() - page.usefulAt < usefulTime);
    for (const neighbour of servers) {
      const spare = servers.length > 1 ? neighbour === servers.at(-1) : neighbour.crowded && pages.length >= 2 && useful.length > 0;
      // Two that have only each other must not both leave, so each waits a random time.
      if (spare && !starved && !channel.uses(neighbour) && now() - neighbour.since > 3000 && Math.random() < 0.1) neighbour.line.abort();
    }
    const idle = pages.find((page) => page.dialled && now() - Math.max(page.usefulAt, page.since) > uselessTime && !channel.uses(page));
    if (idle && starved && useful.length === 0 && servers.length > 0 && this.#named.length > 0) idle.line.abort();
    this.#tendLobby(servers[0]?.server);
  }

  async #call(needy: boolean): Promise<void> {
    const channel = this.#channel, { swarm } = channel;
    const servers = swarm.introducers.filter((server) => !channel.neighbours.has(server.id.toString()));
    // Relays come first, and the host only after one has failed.
    const relays = servers.filter((server) => server !== swarm.venue.host);
    const server = relays.length > 0 && !this.#lastFailed && !channel.starved ? relays[this.#turn % relays.length] : servers[this.#turn % servers.length];
    if (!server) return this.#callBar.fail(1000, 1000);
    this.#calling = true;
    this.#callBar.fail(500, 4000);
    let answered = false;
    try {
      await this.#join(await swarm.venue.node.connect(server), server, needy, () => {
        answered = true;
        this.#calling = this.#lastFailed = false;
        this.#callBar.clear();
        this.#callBar.fail(1000, 1000);
        this.#lobbyBar.clear();
      });
    } catch (error) {
      if (answered) return;
      [this.#calling, this.#lastFailed] = [false, true];
      this.#turn++;
      swarm.failed(server, error);
      // The seat may have left the match, which only the log can tell.
      if (error instanceof Refusal && !error.words.noMatch) swarm.askForLog(server);
    }
  }

  /** Asks a peer for a place, and is its neighbour for as long as it has one. An introducer is only visited, unless we are needy. */
  #join(connection: Connection, server: Server | undefined, needy: boolean, answered: () => void): Promise<void> {
    const channel = this.#channel;
    return channel.swarm.call(connection, "mesh", channel.name, channel.signal, async (line) => {
      line.send(CallerJoinSchema, { page: true, needy, visit: server !== undefined && !needy });
      const welcome = await line.receive(CalleeWelcomeSchema, maxControl);
      if (server) {
        channel.swarm.met(welcome.unixMs, welcome.watching);
        this.#visitAt = now() + Math.max(20_000, 4000 * welcome.audience);
      }
      const neighbour = welcome.accepted ? channel.add(line, server, true) : undefined;
      if (server || neighbour) answered();
      if (!neighbour) return;
      [neighbour.crowded, neighbour.logHead] = [welcome.crowded, Number(welcome.logHead)];
      this.step();
      await channel.converse(neighbour);
    });
  }

  #tendLobby(server: Server | undefined): void {
    const channel = this.#channel, { pages } = channel, lobby = this.#lobby;
    const short = pages.filter((page) => page.dialled).length + this.#dialling.size < wantDialled && pages.length < wantPages;
    const stay = short || (channel.uploads() && (pages.length < wantPages || server !== undefined));
    if (lobby === undefined && server && stay && !this.#lobbyBar.holds && "RTCPeerConnection" in globalThis) inBackground(this.#enter(server));
    if (!(lobby instanceof Lobby)) return;
    if (!stay && !lobby.busy) return lobby.leave();
    const page = short ? this.#named.pop() : undefined;
    if (page) {
      inBackground(this.#dial(lobby, page));
      this.#tendLobby(server);
    } else if (short && !this.#askBar.holds) {
      this.#askBar.fail(2000, 60_000);
      lobby.ask();
    }
  }

  async #enter(server: Server): Promise<void> {
    const channel = this.#channel, { node } = channel.swarm.venue;
    this.#lobby = "opening";
    this.#askBar.fail(2000, 60_000);
    try {
      await channel.swarm.call(await node.connect(server), "lobby", channel.name, channel.signal, (line) => {
        this.#lobby = new Lobby(node, line, server.fronts[0]?.mirrors ?? server.mirrors, {
          takesCallers: () => channel.hasRoom,
          named: (pages) => {
            this.#unanswered = false;
            this.#named = pages.filter((page) => !node.isBanned(page) && !this.#failed.delete(page.toString()));
            this.step();
          },
        });
        return this.#lobby.run();
      });
    } finally {
      this.#lobby = undefined;
      this.#lobbyBar.fail(10_000, 300_000);
    }
  }

  async #dial(lobby: Lobby, page: PeerId): Promise<void> {
    const name = page.toString(), channel = this.#channel;
    if (channel.neighbours.has(name) || this.#dialling.has(name)) return;
    this.#dialling.add(name);
    try {
      await this.#join(await lobby.meet(page), undefined, channel.pages.length === 0, () => {
        this.#dialling.delete(name);
        this.#askBar.clear();
        this.#askBar.fail(2000, 60_000);
      });
    } finally {
      if (this.#dialling.delete(name)) this.#failed.add(name);
      if (this.#failed.size > 64) this.#failed.delete(this.#failed.values().next().value!);
    }
  }
}

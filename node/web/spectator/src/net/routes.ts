// The ways to an introducer that follow from its addresses.

import { type Multiaddr, multiaddr } from "@multiformats/multiaddr";
import { publicKeyFromRaw } from "@libp2p/crypto/keys";
import type { PeerId } from "@libp2p/interface";
import { peerIdFromPublicKey, peerIdFromString } from "@libp2p/peer-id";
import { base64url } from "multiformats/bases/base64";

/** The host, a relay or a front. */
export interface Server {
  id: PeerId;
  /** Its addresses for webrtc-direct, its WebSockets and its STUN servers. */
  direct: Multiaddr[];
  sockets: string[];
  mirrors: string[];
  fronts: Server[];
}

const maxAddrs = 24;

const empty = (id: PeerId): Server => ({ id, direct: [], sockets: [], mirrors: [], fronts: [] });

/** Passes over the addresses that a page cannot use. */
export function serverOf(key: Uint8Array, addrs: (Uint8Array | string)[], certs: Uint8Array[]): Server {
  const server = empty(peerIdFromPublicKey(publicKeyFromRaw(key)));
  for (const addr of addrs.slice(0, maxAddrs)) {
    try {
      const [at, port, ...rest] = multiaddr(addr).getComponents();
      const frontId = rest.at(-1)?.name === "p2p-circuit" ? rest.at(-2)?.value : undefined;
      if (frontId && !server.fronts.some((front) => front.id.equals(frontId))) server.fronts.push(empty(peerIdFromString(frontId)));
      const index = server.fronts.findIndex((front) => frontId && front.id.equals(frontId)), owner = server.fronts[index] ?? server, cert = certs[index + 1];
      if (!at || !port || !/^(ip[46]|dns[46]?)$/.test(at.name) || !/^[\w.:-]+$/.test(at.value ?? "")) continue;
      const place = `${at.name === "ip6" ? `[${at.value}]` : at.value}:${port.value}`;
      // A page that came over TLS may open no plain WebSocket.
      if (port.name === "tcp" && globalThis.location?.protocol !== "https:") owner.sockets.push(`ws://${place}`);
      if (port.name !== "udp" || !cert?.length) continue;
      owner.mirrors.push(`stun:${place}`);
      owner.direct.push(multiaddr(`/${at.name}/${at.value}/udp/${port.value}/webrtc-direct/certhash/${base64url.encode(cert)}/p2p/${owner.id.toString()}`));
    } catch {
      // A later version may know more kinds.
    }
  }
  return server;
}

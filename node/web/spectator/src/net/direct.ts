// The library's webrtc-direct edits its own offer, which Chromium means to forbid. The build puts
// this module in the place of the one that does so. It speaks version 2, in which the offer stays
// as it is, and the answer's user name carries the offer's password.

import { type Multiaddr, multiaddr } from "@multiformats/multiaddr";
import { serverAnswerFromMultiaddr as answerWith } from "libp2p-webrtc-sdp";

export * from "libp2p-webrtc-sdp";

/** By the name that the library has drawn for a call, until it asks for the answer. */
const passwords = new Map<string, string>();

export function munge(offer: RTCSessionDescriptionInit, call: string): RTCSessionDescriptionInit {
  passwords.set(call, /^a=ice-pwd:(\S+)/m.exec(offer.sdp ?? "")?.[1] ?? "");
  return offer;
}

export function serverAnswerFromMultiaddr(address: Multiaddr, call: string): RTCSessionDescriptionInit {
  const password = passwords.get(call) ?? "";
  passwords.delete(call);
  const [at, ...rest] = address.getComponents(), name = `libp2p+webrtc+v2/${password}`;
  if (!at?.name.startsWith("dns")) return answerWith(address, name);
  // The library takes no name, though a browser may look up a candidate's.
  const answer = answerWith(multiaddr("/ip4/0.0.0.0").encapsulate(multiaddr(rest)), name);
  return { ...answer, sdp: answer.sdp!.replace(/^(a=candidate:.*) 0\.0\.0\.0 /m, (_, start: string) => `${start} ${at.value} `) };
}

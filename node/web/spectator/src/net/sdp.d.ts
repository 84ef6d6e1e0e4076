/** The build resolves this to the library's own module, which its package does not export. */
declare module "libp2p-webrtc-sdp" {
  export function serverAnswerFromMultiaddr(address: import("@multiformats/multiaddr").Multiaddr, name: string): RTCSessionDescriptionInit;
}

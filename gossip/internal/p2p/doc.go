// Package p2p assembles a libp2p host with QUIC, TCP, circuits, tunnels and hole punching, and
// decides which addresses may be passed on.
//
// The parts are put together here, not by libp2p.New, because that would link
// WebRTC, WebTransport and a dependency injector into every game client.
//
// It does not know of matches or lanes.
package p2p

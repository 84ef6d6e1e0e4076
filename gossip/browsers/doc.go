// Package browsers lets web pages call a node on the ports that it has: over webrtc-direct on QUIC's,
// and over WebSocket on TCP's. It is apart from gossip so that game clients do not link it. It must
// not know what pages say.
package browsers

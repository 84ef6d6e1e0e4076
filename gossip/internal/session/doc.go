// Package session holds what every part of a node needs to know of one match: its own role,
// who the host and the relays are, and how to call a peer. It does not know what is exchanged.
package session

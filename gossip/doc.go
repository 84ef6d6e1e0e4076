// Package gossip moves blocks, keys, assets, chat and the match log between peers,
// over libp2p.
//
// A [Node] joins a [Match]. Within it, a [Swarm] is the peers that follow one
// channel, and a [Feed] is one play flowing through a swarm. Neighbours push each
// new key to each other at once. Blocks travel once: a light play's from one
// neighbour, its parent, and a heavy play's from whichever has room.
//
// The package only wires together those under internal/. It never sees plaintext, and
// knows nothing of games.
package gossip

// Package feed moves the blocks and keys of plays between neighbours. Each new key is pushed to
// every neighbour at once. Blocks travel once. A node takes those of a light play from one
// neighbour, its parent, and turns to another when they are late. It pulls each of a heavy play's
// from whichever neighbour has room and offers it.
//
// A [Feed] has four parts, each with its own lock: an announcer, which says what the node has; a
// server, which has the children; a giver, which makes the offers; and on a spectator a receiver,
// which gets the blocks. Under its lock each may call those that come before it in that list.
//
// The package does not know how neighbours are found, and never sees plaintext.
package feed

// Package feed moves the blocks and keys of plays between neighbours. Each new key is pushed to
// every neighbour at once. Blocks travel once: a node takes them from one neighbour, its parent,
// and turns to another when they are late.
//
// A [Feed] has three parts, each with its own lock: an announcer, which says what the node has;
// a server, which sends blocks; and on a spectator a receiver, which gets them. Under its lock the
// receiver may call the other two, and the server the announcer.
//
// The package does not know how neighbours are found, and never sees plaintext.
package feed

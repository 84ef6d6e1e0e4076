// Package replica is the host's copy of one play: it takes the blocks from the player's line,
// asks for those that it lacks, confirms them and releases their keys. It finds no other
// play by itself, and is told its round's number.
package replica

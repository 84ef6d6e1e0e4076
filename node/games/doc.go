// Package games knows the formats of particular games. [ReadReplay] reads a finished
// replay, and a [Bridge], such as those in packages spring and faf, connects an unmodified
// game. It must not know of keys, peers or blocks on the wire.
package games

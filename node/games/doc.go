// Package games is what every game's package fits: [Game], and what a game is handed to record into
// and to show. It must not know one game from another, or of keys, peers or blocks on the wire.
package games

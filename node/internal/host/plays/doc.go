// Package plays is the host's table of a match's plays: their numbers, what spectators are
// told of them, and which are open. It decides none of that.
package plays

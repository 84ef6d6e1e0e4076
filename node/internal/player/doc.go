// Package player records a seat's plays into journals, delivers them to the host and releases
// their keys. It never reads the match log, and does not know where a game's bytes come from.
package player

// Package samegame is the host's part in a match whose seats all record one game: which round
// a play belongs to, and which seat an audience follows. There is one judge for each
// audience. The vote itself is in package agree. It does not know how an audience is told.
package samegame

// Package player records a seat's plays into journals, delivers them to the host and releases
// their keys. It never reads the match log.
package player

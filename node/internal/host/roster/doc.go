// Package roster is who is in a match, on the host: its seats and casters, the recorders that
// are about, and its relays. It lists them in the match log once that spoils nothing, and so
// also says when the match is over. It knows of plays only what has yet to air.
package roster

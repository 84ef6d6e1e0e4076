// Package record is the player's command: it chooses a source from the flags, and tells when it is
// safe to quit. It must not know a game's format, or how a play is delivered.
package record

// Package watch is the spectator's command: it chooses where rounds go, and shows progress and the
// chat. It must not know a game's format, or anything that has not been released.
package watch

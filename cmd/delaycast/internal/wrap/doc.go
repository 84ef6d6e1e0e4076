// Package wrap is "delaycast wrap", through which FAF's client starts a game. It must not know
// of tickets, nodes or the state folder, so that nothing about them can keep a game from starting.
package wrap

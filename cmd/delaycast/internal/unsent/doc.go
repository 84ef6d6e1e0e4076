// Package unsent is the command that lists, sends and discards the plays that have stayed on a
// player's machine. It has only flags and printing.
package unsent

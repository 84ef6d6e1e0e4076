// Package gamefile finds the new games in a folder, and opens a game's file without getting in
// its way. It does not know what a play is.
package gamefile

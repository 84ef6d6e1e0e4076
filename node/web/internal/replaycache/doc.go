// Package replaycache keeps the game's files that have been made from archives, so that a crowd
// which asks for one costs the host one export. It must not know who may have them.
package replaycache

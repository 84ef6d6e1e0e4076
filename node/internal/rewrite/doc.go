// Package rewrite finds, buffers and applies the bytes that a game changes in its file. It
// does no I/O, and knows no game's format.
package rewrite

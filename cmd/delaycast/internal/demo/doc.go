// Package demo runs a small tournament in one process: real nodes and real sockets, on loopback
// and in a temporary folder. It must use only what any program could, and leave nothing
// behind.
package demo

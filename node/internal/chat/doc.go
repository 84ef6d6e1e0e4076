// Package chat holds the rules of chat that need no network: the signed form of a
// message, who may speak when, and which names look alike.
//
// It does no I/O, and is given the time.
package chat

// Package front is the role that carries connections to hosts that cannot be dialled: its
// identity, and its ticket as text and as a file. It must not know of matches.
package front

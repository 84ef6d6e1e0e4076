// Package changes remembers which keys have changed since a cursor, so that a reader's work
// follows what is new. It knows nothing of their values.
package changes

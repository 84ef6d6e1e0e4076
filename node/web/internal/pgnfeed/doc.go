// Package pgnfeed keeps the PGN of the chess rounds that are on the air, as the public may have it, for
// sites that poll. It must not know who asks, or of anything that has not been released.
package pgnfeed

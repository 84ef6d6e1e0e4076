// Package matchlog is the host's signed, numbered list of facts: signing and verifying its
// entries, what holds now, and what has changed. A fact costs the same however many there are.
// The package does no I/O, and does not know what any fact means.
package matchlog

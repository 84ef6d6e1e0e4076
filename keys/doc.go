// Package keys decides what opens a block, and when.
//
// A play's keys form a reverse hash chain, as in TESLA (RFC 4082): one released
// [Link] proves itself against the play's opening and opens every earlier block.
// A [Schedule] tells a key holder which link is due. The package does no I/O and
// reads no clock.
package keys

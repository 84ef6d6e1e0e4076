// Package choice decides whom to dial, whom to take blocks from and whom to offer them to. It does
// no I/O, and takes the time as an argument. Only a [Book] is safe for concurrent use.
package choice

// Package versions turns the versions of a file that is saved again and again into records that hold
// only what has changed, and back. It does no I/O, and must not know what the file holds.
package versions

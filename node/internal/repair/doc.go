// Package repair decides which missing blocks the host asks a player for. It does
// no I/O and takes the time as an argument.
package repair

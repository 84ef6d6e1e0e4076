// Package logfile is an append-only file of checksummed frames that can tell a
// torn write from damage.
//
// The header records how much of the file has been synced. A bad frame beyond that
// point is a write that a crash interrupted: nobody was told of it, and it is cut
// off. A bad or missing frame before that point is damage: it is skipped and
// reported, and the frames after it are kept.
//
// It does not know what the frames hold.
package logfile

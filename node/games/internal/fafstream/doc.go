// Package fafstream parses a Forged Alliance replay, from a file or as it arrives: a head,
// and then commands. It must not know where the bytes come from.
package fafstream

// Package store keeps a match's state, log and events in one bbolt file, and is their only
// writer. Each change is one small transaction, and nobody sees it before it is on the disk.
// It does not know what a round is.
package store

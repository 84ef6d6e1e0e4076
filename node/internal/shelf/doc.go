// Package shelf keeps assets in a folder, named by their hash, and hands them out
// and takes them in as verified pieces.
//
// A folder holds ROOT for each whole asset, ROOT.hashes for its list of hashes, and
// ROOT.part while it is fetched. Only verified bytes are written, each at its own
// offset, so processes can share a folder without a lock. Nothing found there is
// trusted, so nothing need be synced.
//
// It knows no peer, and no asset's name.
package shelf

// Package session is what a spectator, a caster and a relay have in common: a node's part in
// one match or tournament. It gets the programme and keeps it up to date, finds out if the match is deleted,
// and joins swarms for plays, assets and chat.
//
// It does not own the node, which may be in other matches, and does not know who reads the plays.
package session

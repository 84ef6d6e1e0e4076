// Package chatroom is a node's part in a match's chat. A [Room] passes on what spectators say,
// [Listeners] hand it to whoever listens, and a [Client] joins and speaks: as a member in the
// room or, for a caster, over a line to the host.
//
// The rules are in package chat. It knows nothing of rounds.
package chatroom

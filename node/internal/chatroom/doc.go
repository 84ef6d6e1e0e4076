// Package chatroom is a node's part in a match's chat. The rules are in package chat. It
// knows nothing of rounds.
package chatroom

// Package console is the one way by which the command speaks: to a terminal, to a log, or
// in JSON lines to a bot. Names and messages come from users and peers, so all text is made
// harmless here. It must not know any command, or what a node is.
package console

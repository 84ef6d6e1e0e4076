// Package node holds delaycast's roles: the API that a game or a tournament embeds.
//
// A [Host] runs matches and hands out each [Ticket]. A [Player] opens a [Recorder]
// for each play and writes the game's replay to it. A [Spectator] opens a [Viewer]
// and reads the same bytes, one delay later; with a caster's ticket, sooner. A [Relay]
// helps to carry them.
//
// [OpenArchive] reads what the host keeps of a finished round.
//
// The package is a face: it documents the types, and each role's work is under internal.
package node

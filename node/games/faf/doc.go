// Package faf connects Forged Alliance Forever to delaycast, by standing in for the replay
// server at both ends: the one that a player's game writes to, and the one that a
// spectator's game reads from. [Tee] puts the first beside the one that FAF's client has.
//
// A play is the replay's head as one [node.Head] record, since it differs between players,
// and then its commands as the body. It must not know how records travel.
package faf

// Package caster is a caster's end of the cast lane, on which the host gives it a programme,
// blocks and single keys on the casters' delay. That takes the place of the match log and the swarms.
//
// It never has a link of a key chain, and knows nothing of viewers or of other spectators.
package caster

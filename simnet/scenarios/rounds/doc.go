// Package rounds holds only tests, of what airs and when: rounds and seats, pauses, seats that
// record one game, casters, closing, and the spy that looks for anything early.
// They run real nodes in virtual time, and must not use the real clock or network.
package rounds

// Package playcache keeps the plays that a spectator or a relay receives: each is open once,
// however many read it, and stays in the state folder until it is too old or there are too many.
//
// It does not know where blocks come from, or who reads them.
package playcache

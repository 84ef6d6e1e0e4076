// Package pulse is the host's sign of life. While keys flow, a spectator can tell that its
// neighbours are failing it. Between rounds it could not: hostile ones need only keep quiet
// about the match log. So the host then signs a pulse, and a spectator that gets neither looks
// for better peers. The package does not know of plays, only that a key has come.
package pulse

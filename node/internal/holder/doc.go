// Package holder is a play's key holder, which the player and the host both are: it opens the
// gate and releases each link when its own clock has proved the age. It does not know which
// of the two it is.
package holder

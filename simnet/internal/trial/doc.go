// Package trial measures one way of carrying a match to an audience. Every system is given
// the same plan, and is timed and counted from outside by the same code. It must not know
// how the results are shown.
package trial

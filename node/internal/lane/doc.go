// Package lane is what both ends of a line to the host agree on: the lanes' names, their
// timing and limits, and how a seat proves itself. It does not know what is said on them.
package lane

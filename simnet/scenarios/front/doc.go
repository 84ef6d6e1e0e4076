// Package front holds only tests, of a host that can only dial out and runs through fronts.
// They run real nodes in virtual time, and must not use the real clock or network.
package front

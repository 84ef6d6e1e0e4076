// Package host wires a tournament's node together: its identity, its matches and their ticket
// files, which of them sleep, and its backup. The work of a running match is in the packages
// below it, which do not know this one.
package host

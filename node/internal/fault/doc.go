// Package fault has the kinds of error that the roles return. It imports nothing of ours.
package fault

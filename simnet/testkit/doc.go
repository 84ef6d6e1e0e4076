// Package testkit has what the tests of several packages need. Only tests import it, and it
// imports nothing of ours.
package testkit

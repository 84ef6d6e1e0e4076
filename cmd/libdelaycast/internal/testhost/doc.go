// Package testhost runs a real host on loopback for the library's tests, behind a link that
// they can cut. Only tests may import it.
package testhost

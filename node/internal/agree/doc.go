// Package agree makes one game out of several seats' copies of it.
//
// On the host, a Referee compares the copies' bodies and says which to follow from
// where: a list of legs. On a spectator, and in an archive, a Splice joins the legs.
// Neither reads a clock or knows the network.
package agree

// Package stage puts real hosts, players and spectators on simulated machines, and times
// every byte from outside. It must run inside a testing/synctest bubble. It must not know
// of tests or what they assert.
package stage

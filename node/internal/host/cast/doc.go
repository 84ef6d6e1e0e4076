// Package cast feeds casters: the match's rounds as of their shorter delay, and each block
// with its own key. Nothing here reaches the match log, a swarm or a gate.
package cast

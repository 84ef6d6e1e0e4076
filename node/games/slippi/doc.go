// Package slippi connects Super Smash Bros. Melee, as Slippi plays it, to delaycast. It must not know
// how records travel.
package slippi

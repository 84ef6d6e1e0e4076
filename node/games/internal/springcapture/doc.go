// Package springcapture records Spring games: as a proxy, as a spectator, or from a demo.
// It must not know how spectators are served.
package springcapture

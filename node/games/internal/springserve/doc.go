// Package springserve shows rounds to a spectator's Spring engine, by being its server. It
// must not know how games are captured.
package springserve

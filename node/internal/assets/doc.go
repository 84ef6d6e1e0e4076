// Package assets lists, checks and caches the files that spectators need, such as maps. It
// knows nothing of rounds.
package assets

// Package assets lists, checks and fetches the files that spectators need, such as maps. Package
// shelf keeps their bytes. It knows nothing of rounds.
package assets

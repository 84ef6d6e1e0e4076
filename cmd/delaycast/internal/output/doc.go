// Package output writes a game's bytes where the user asked for them. It finds out at once
// whether it can, yet changes nothing until there is something to write. It must not know
// what the bytes are.
package output

// Package tape cuts a finished replay into the records that its game wrote, and names the offset of
// any damage. It must not know a game's format.
package tape

// Package ticket holds a match's settings, the terms that they become, and the tickets that
// carry those. It reads no file and calls nobody.
package ticket

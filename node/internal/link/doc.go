// Package link gets a ticket from what people pass around: it picks one among those in a
// text, and fetches the one that a public page hands out.
//
// It does not know of files, flags or what a ticket is then used for.
package link

// Package spectator is the node of somebody who watches or casts: a session, and the viewers
// that read its plays. It does not know how blocks arrive, or how they are played.
package spectator

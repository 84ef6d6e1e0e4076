// Package spectator is the node of somebody who watches or casts: its sessions, and the viewers
// that read their plays. It does not know how blocks arrive, or how they are played.
package spectator

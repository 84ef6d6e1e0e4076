// Package chathost is the host's part in chat: who is a member, who is muted, and the
// casters' own channel. It knows nothing of rounds.
package chathost

// Package topics spreads a match's messages over GossipSub, encrypted, and bounds what a peer
// can make the router do. It carries the chat to and from web pages too. It does not know what the messages say.
package topics

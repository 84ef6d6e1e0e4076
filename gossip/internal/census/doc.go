// Package census counts the people who watch a match. One may follow several seats and call on
// several introducers, so the relays tell the host whom they know, and the host's count goes
// back through the introducers to everybody. The relays also say how much they send because
// the audience lacks the uplink. It does not know how those peers were met.
package census

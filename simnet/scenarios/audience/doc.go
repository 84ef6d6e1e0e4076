// Package audience holds only tests, of how a match reaches many: traffic and lateness, assets,
// hidden players, hostile peers, the roster and the chat.
// They run real nodes in virtual time, and must not use the real clock or network.
package audience

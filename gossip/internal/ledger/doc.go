// Package ledger counts what a node has moved and dropped, and remembers which peers broke
// the protocol. It does not know what the protocol is.
package ledger

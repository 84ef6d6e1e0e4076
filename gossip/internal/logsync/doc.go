// Package logsync keeps a node's match log in step with its peers'. New entries go over
// GossipSub, which has no history, so a node that joins, or hears from a neighbour of an entry
// that it has missed, fetches the log on a lane of its own. It does not know what the facts mean.
package logsync

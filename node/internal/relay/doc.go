// Package relay is a node that lends its uplink to a match: a session that carries every round
// and the assets, and tells the host where it is. Its ticket opens no block, so it has no viewers.
package relay

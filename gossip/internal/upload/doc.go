// Package upload shares a node's uplink between live blocks and bulk transfers.
// Live blocks always go first, and a transfer backs off before it builds a queue
// in the network.
// It does not know what is sent.
package upload

// Package upload finds out what a node's uplink carries, and shares it between live blocks
// and catch-up. Live blocks go first, no more of them are promised than can go soon, and a
// transfer backs off before it builds a queue in the network.
// It does not know what is sent.
package upload

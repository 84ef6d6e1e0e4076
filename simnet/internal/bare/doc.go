// Package bare starts a plain libp2p host with QUIC on a simulated machine, for the peers
// that are not delaycast's own: baselines and rogues. It must use none of the product's
// network code.
package bare

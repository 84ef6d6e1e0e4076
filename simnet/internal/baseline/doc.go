// Package baseline has the usual ways to carry a delayed game, for delaycast to be
// compared with: GossipSub, stock and tuned, and a central relay.
//
// All carry real sealed blocks, and their spectators verify and open them. All are spared
// what a product would add: a match log, finding peers, repair, catch-up. So their figures
// are the least that such a system would cost. They must use none of the product's network
// code.
package baseline

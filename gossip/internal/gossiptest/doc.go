// Package gossiptest has what the tests of gossip's packages share: a node that can open no
// socket, a stranger who says a script, and a short play. Only tests import it.
package gossiptest

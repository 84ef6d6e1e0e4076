package gossip

// Value returns what holds under one key, or nil, and a channel that is closed when the log
// changes. It costs the same however many facts there are.
func (g *Log) Value(key string) ([]byte, <-chan struct{}) { return g.log.Value(key) }

package matchlog

// Value returns what holds under one key, or nil, and a channel that is closed when the log changes.
func (g *Log) Value(key string) (value []byte, changed <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := g.facts.last[key]; last != nil {
		value = last.Value
	}
	return value, g.changed.Next()
}

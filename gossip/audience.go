package gossip

// Audience returns how many people are watching the match, as far as the node knows.
func (m *Match) Audience() (count int) {
	for _, s := range m.allSwarms() {
		count += s.Audience()
	}
	return count
}

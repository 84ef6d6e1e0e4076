package node

// Status returns the present of every play, which spectators must not see.
func (m *Match) Status() MatchStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	status := m.publicStatus()
	status.Problem, status.Closed, status.Rounds = m.problem, !m.closedAt.IsZero(), []Round{}
	status.Chat = m.chat.status()
	// The log tells of a removal only once that spoils nothing.
	for i, listed := range status.Roster {
		for _, seat := range m.allSeats() {
			if seat.Removed && seat.Name == listed.Name && seatKind(seat) == listed.Kind {
				status.Roster[i].Left = true
			}
		}
	}
	if len(m.Settings().Casters) > 0 {
		status.CasterDelaySeconds = m.terms.casterDelay().Seconds()
	}
	for _, g := range m.games {
		status.Rounds = append(status.Rounds, m.gameStatus(g))
	}
	for _, r := range m.plays {
		if !m.terms.sameGame {
			status.Rounds = append(status.Rounds, r.status())
		}
	}
	return status
}

// PublicStatus returns only what a spectator's status would hold.
func (m *Match) PublicStatus() MatchStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.publicStatus()
}

func (m *Match) publicStatus() MatchStatus {
	status := m.programme.status(m.terms, m.host.cfg.Machine.Now(), 0)
	status.Audience = m.audience()
	return status
}

// audience is the head count. The caller holds m.mu.
func (m *Match) audience() int {
	count := m.relayAudience()
	for _, channel := range m.channels() {
		count += m.net.Swarm(channel).Audience()
	}
	return count
}

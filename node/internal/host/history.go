package host

import (
	"cmp"

	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/chathost"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is what can be asked of a match's past. It wakes no match.

// ArchiveFile returns where a round's archive belongs.
func (m *Match) ArchiveFile(seat string, round int) string {
	return archives.PathIn(m.dir, cmp.Or(seat, ticket.GameFile), uint32(round), 1)
}

// A ChatLine is one that the host has kept.
type ChatLine = chathost.Line

// ChatHistory returns the lines of both channels with numbers above after.
func (m *Match) ChatHistory(after uint64) []ChatLine {
	if s := m.event().running(); s != nil {
		return s.chat.History(after)
	}
	return []ChatLine{}
}

package chatroom

import (
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// OfficialName returns the name of the host, a seat or a caster that a member's could be taken
// for, or "". It goes by the log, so it tells nothing of a substitute who has yet to air.
func OfficialName(p *programme.Programme, name string) string {
	official := append([]string{"host", "delaycast"}, p.Seats()...)
	for _, who := range p.Members() {
		if who.Kind == string(status.SeatMember) || who.Kind == string(status.CasterMember) {
			official = append(official, who.Name)
		}
	}
	outline := chat.Outline(name)
	for _, other := range official {
		if chat.Outline(other) == outline {
			return other
		}
	}
	return ""
}

// shownName is what a member is called to those who hear it.
func (r *Room) shownName(name string) string {
	if OfficialName(r.programme, name) != "" {
		return name + chat.NamesakeMark
	}
	return name
}

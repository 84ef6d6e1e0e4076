package web

import (
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/delaycast/delaycast/node"
)

// terms are the settings that a match's status lacks, and what follows from them.
type terms struct {
	LeadSeconds     float64 `json:"lead_seconds"`
	IntervalSeconds float64 `json:"interval_seconds"`
	GraceSeconds    float64 `json:"grace_seconds"`
	Game            string  `json:"game"`
	SameGame        bool    `json:"same_game"`
	HoldPauses      bool    `json:"hold_pauses"`
	Shield          bool    `json:"shield"`
	Direct          bool    `json:"direct"`
	Public          bool    `json:"public"`
	Listing         listing `json:"listing"`
	// NeedsRelay says that some spectators would wait while the host is down.
	NeedsRelay bool `json:"needs_relay"`
}

func termsOf(m *node.Match, status node.MatchStatus, l listing, onInternet bool) terms {
	s := m.Settings()
	hasRelay := slices.ContainsFunc(status.Roster, func(who node.Member) bool { return who.Kind == node.RelayMember && !who.Left })
	return terms{
		s.Lead.Seconds(), s.Interval.Seconds(), s.Grace.Seconds(), s.Game, s.SameGame, s.HoldPauses, s.Shield, s.Direct, m.Public(), l,
		!hasRelay && !status.Closed && (s.Shield || onInternet && !s.Direct),
	}
}

// onInternet reports whether anybody outside the host's private network could join.
func (a *administration) onInternet() bool {
	return slices.ContainsFunc(a.host.Status().Addrs, func(text string) bool {
		addr, err := multiaddr.NewMultiaddr(text)
		return err == nil && !manet.IsPrivateAddr(addr)
	})
}

// A description is all about a match but its tickets.
type description struct {
	node.MatchStatus
	terms
	// Players and Casters have tickets now. The status's seats include some that were removed.
	Players  []string `json:"players"`
	Casters  []string `json:"casters"`
	Dir      string   `json:"dir"`
	Archives []string `json:"archives"`
	// The traffic is nil until there are two samples.
	Received *float64 `json:"received_bytes_per_second"`
	Sent     *float64 `json:"sent_bytes_per_second"`
}

func (a *administration) describe(m *node.Match) description {
	return describe(m, a.listing(m), a.onInternet())
}

func describe(m *node.Match, l listing, onInternet bool) description {
	s, status := m.Settings(), m.Status()
	d := description{
		MatchStatus: status, terms: termsOf(m, status, l, onInternet), Players: s.Players, Casters: append([]string{}, s.Casters...),
		Dir: absolute(m.Dir()), Archives: []string{},
	}
	if samples := m.Diagnostics().Samples; len(samples) >= 2 {
		from, to := samples[len(samples)-2], samples[len(samples)-1]
		if seconds := to.Time.Sub(from.Time).Seconds(); seconds > 0 {
			d.Received = new(math.Round((float64(to.BytesReceived) - float64(from.BytesReceived)) / seconds))
			d.Sent = new(math.Round((float64(to.BytesSent) - float64(from.BytesSent)) / seconds))
		}
	}
	folder := archiveFolder(m)
	files, _ := os.ReadDir(folder) // there is none before the first archive
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".dcast" {
			d.Archives = append(d.Archives, filepath.Join(folder, file.Name()))
		}
	}
	return d
}

func archiveFolder(m *node.Match) string { return filepath.Join(absolute(m.Dir()), "archive") }

// absolute makes a path mean the same to an asker in another folder.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

type issuedTicket struct {
	Kind              node.TicketKind `json:"kind"`
	Seat              string          `json:"seat,omitempty"`
	Ticket            string          `json:"ticket"`
	File              string          `json:"file"`
	VideoDelaySeconds *float64        `json:"video_delay_seconds,omitempty"`
}

func issued(m *node.Match, t node.Ticket) issuedTicket {
	i := issuedTicket{Kind: t.Kind(), Seat: t.Seat(), Ticket: t.String(), File: absolute(m.TicketFile(t))}
	if t.Kind() == node.CasterTicket {
		i.VideoDelaySeconds = new(t.VideoDelay().Seconds())
	}
	return i
}

type ticketList struct {
	Match              string  `json:"match"`
	Dir                string  `json:"dir"`
	DelaySeconds       float64 `json:"delay_seconds"`
	CasterDelaySeconds float64 `json:"caster_delay_seconds,omitempty"`
	terms
	Closed  bool           `json:"closed"`
	Watch   issuedTicket   `json:"watch"`
	Relay   issuedTicket   `json:"relay"`
	Players []issuedTicket `json:"players"`
	Casters []issuedTicket `json:"casters"`
}

func (a *administration) tickets(m *node.Match) ticketList {
	status := m.Status()
	list := ticketList{
		Match: m.Name(), Dir: absolute(m.Dir()), DelaySeconds: status.DelaySeconds, Closed: status.Closed,
		terms: termsOf(m, status, a.listing(m), a.onInternet()), Casters: []issuedTicket{},
	}
	for _, t := range m.Tickets() {
		switch t.Kind() {
		case node.WatchTicket:
			list.Watch = issued(m, t)
		case node.RelayTicket:
			list.Relay = issued(m, t)
		case node.PlayerTicket:
			list.Players = append(list.Players, issued(m, t))
		case node.CasterTicket:
			list.Casters, list.CasterDelaySeconds = append(list.Casters, issued(m, t)), t.Delay().Seconds()
		}
	}
	return list
}

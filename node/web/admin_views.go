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

func termsOf(m *node.Match, status node.MatchStatus, l Listing, onInternet bool) Terms {
	s := m.Settings()
	hasRelay := slices.ContainsFunc(status.Roster, func(who node.Member) bool { return who.Kind == node.RelayMember && !who.Left })
	return Terms{
		LeadSeconds: s.Lead.Seconds(), IntervalSeconds: s.Interval.Seconds(), GraceSeconds: s.Grace.Seconds(),
		Game: s.Game, SameGame: s.SameGame, HoldPauses: s.HoldPauses, Shield: s.Shield, Direct: s.Direct, Public: m.Public(), Listing: l,
		NeedsRelay: !hasRelay && !status.Closed && (s.Shield || onInternet && !s.Direct),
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
	Terms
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

func describe(m *node.Match, l Listing, onInternet bool) description {
	s, status := m.Settings(), m.Status()
	d := description{
		MatchStatus: status, Terms: termsOf(m, status, l, onInternet), Players: s.Players, Casters: append([]string{}, s.Casters...),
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

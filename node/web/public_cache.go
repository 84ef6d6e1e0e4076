package web

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/node/web/internal/live"
)

// A publicCache has the public answers. However many ask, it takes the matches' locks
// once in publicFreshness.
type publicCache struct {
	*publisher

	mu      sync.Mutex
	answers *publicAnswers
}

// publicAnswers do not change once they are made.
type publicAnswers struct {
	made        time.Time
	list        []byte
	matches     []listedMatch
	tournaments []listedTournament
}

type listedTournament struct {
	whole publicMatch
	// json adds the briefs of its matches, oldest first. It is made only if somebody asks.
	json func() []byte
}

type listedMatch struct {
	match *node.Match
	// brief has no ticket and no finished rounds, so the list stays small as a tournament goes on.
	brief publicMatch
	// whole is all of the match, and json its encoding. They are made only if somebody asks.
	whole func() publicMatch
	json  func() []byte
}

// A publicMatch is also a tournament. It lists its fields one by one, so that none which is added to a
// status later is published unseen.
type publicMatch struct {
	Name         string        `json:"name"`
	DelaySeconds float64       `json:"delay_seconds"`
	Game         string        `json:"game"`
	SameGame     bool          `json:"same_game"`
	Seats        []string      `json:"seats"`
	Closed       bool          `json:"closed"`
	Audience     int           `json:"audience"`
	Rounds       []live.Airing `json:"rounds"`
	WatchTicket  string        `json:"watch_ticket,omitempty"`
	Tournament   string        `json:"tournament,omitempty"`
	Title        string        `json:"title,omitempty"`
	BestOf       int           `json:"best_of,omitempty"`
	Score        string        `json:"score,omitempty"`
	Headline     string        `json:"headline"`
	// WatchFlags are what a newcomer gives the watch command for its game.
	WatchFlags string `json:"watch_flags"`
}

func (b *publicCache) current() *publicAnswers {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.answers == nil || time.Since(b.answers.made) >= publicFreshness {
		b.answers = b.build()
	}
	return b.answers
}

func (b *publicCache) build() *publicAnswers {
	over := map[*node.Match]publicMatch{}
	if b.answers != nil {
		for _, n := range b.answers.matches {
			if n.brief.Closed {
				over[n.match] = n.brief
			}
		}
	}
	p, list, briefs := &publicAnswers{}, []publicMatch{}, map[*node.Match]publicMatch{}
	tournaments := slices.DeleteFunc(b.host.Tournaments(), func(t *node.Tournament) bool { return b.listing(t) != Listed })
	for m, status := range live.Matches(b.host, b.host.Status()) {
		if t := m.Tournament(); b.listing(m) != Listed || t != nil && !slices.Contains(tournaments, t) {
			continue
		}
		// The host's status is ahead of the public's, so it says only whether to ask again.
		brief, known := over[m]
		if !known || !live.Idle(status) || brief.Audience > 0 || !slices.Equal(brief.Seats, status.Seats) || brief.Headline != status.Headline || brief.BestOf != status.BestOf {
			brief = publicView(m, status)
			brief.WatchTicket = ""
			brief.Rounds = slices.DeleteFunc(brief.Rounds, func(r live.Airing) bool { return !live.UnderWay(r.Round) })
		}
		list, briefs[m] = append(list, brief), brief
		whole := sync.OnceValue(func() publicMatch { return publicView(m, status) })
		p.matches = append(p.matches, listedMatch{m, brief, whole, sync.OnceValue(func() []byte { return encode(whole()) })})
	}
	events := []publicMatch{}
	for _, t := range tournaments {
		listed := listTournament(t, briefs)
		brief := listed.whole
		brief.WatchTicket = ""
		p.tournaments, events = append(p.tournaments, listed), append(events, brief)
	}
	p.list, p.made = encode(map[string]any{"matches": list, "tournaments": events}), time.Now()
	return p
}

func listTournament(t *node.Tournament, briefs map[*node.Match]publicMatch) listedTournament {
	whole, own := publicView(t, node.MatchStatus{}), []publicMatch{}
	for _, m := range t.Matches() {
		if brief, listed := briefs[m]; listed {
			own = append(own, brief)
		}
	}
	return listedTournament{whole, sync.OnceValue(func() []byte {
		return encode(struct {
			publicMatch
			Matches []publicMatch `json:"matches"`
		}{whole, own})
	})}
}

func encode(answer any) []byte {
	encoded, _ := json.Marshal(answer) // nothing in these can fail to encode
	return encoded
}

func publicView(m hosted, hosts node.MatchStatus) publicMatch {
	s, settings := m.PublicStatus(), m.Settings()
	return publicMatch{
		s.Name, s.DelaySeconds, settings.Game, settings.SameGame, s.Seats, s.Closed, s.Audience, live.Airings(s.Rounds, hosts.Rounds),
		m.WatchTicket().String(), s.Tournament, s.Title, s.BestOf, s.Score, s.Headline, replays.About(settings.Game).UsualWatch(),
	}
}

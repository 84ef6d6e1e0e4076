package harness

import (
	"bytes"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// A Take is one recording of a game.
type Take struct {
	ID, Head string
	Writes   []stage.Write
	Crashes  bool
}

// Bytes is the whole file.
func (k Take) Bytes() []byte {
	data := []byte(k.Head)
	for _, w := range k.Writes {
		data = append(data, w.Data...)
	}
	return data
}

// Take starts a recording, and returns at once.
func (s *Scene) Take(site *stage.Site, p *node.Player, k Take) *stage.Game {
	s.T.Helper()
	r, err := p.Record(node.PlayConfig{GameID: []byte(k.ID)})
	s.Must(err)
	if k.Head != "" {
		s.Must(r.WriteRecord(node.Record{Section: node.Head, Data: []byte(k.Head)}))
	}
	if k.Crashes {
		return site.Play(Leaver{r}, k.Writes)
	}
	return site.Play(r, k.Writes)
}

// Finished reads a round with a new spectator, with its rewrites in place.
func (s *Scene) Finished(pick node.Pick) ([]byte, error) {
	s.T.Helper()
	var file []byte
	w := s.Site("latecomer").WatchWith(pick, func(r node.Record) {
		if r.Section == node.Rewrite {
			copy(file[r.Offset:], r.Data)
		} else {
			file = append(file, r.Data...)
		}
	})
	if !w.Wait(s.Settings.Delay + s.Settings.Grace + 2*time.Minute) {
		s.T.Fatalf("%+v has not finished: %+v", pick, w.Viewer.Load().Progress())
	}
	s.Must(w.Site.Stop())
	return file, w.Err
}

// Rounds checks that a same-game match has just these rounds, for spectators and in archives.
func (s *Scene) Rounds(want ...Take) {
	s.T.Helper()
	time.Sleep(2*s.Settings.Delay + s.Settings.Grace)
	if got := s.Match.Status().Rounds; len(got) != len(want) {
		s.T.Fatalf("there are %d rounds, want %d: %+v", len(got), len(want), got)
	}
	for i, k := range want {
		exported, _, exportErr := s.Exported("", i+1)
		watched, err := s.Finished(node.Pick{Round: i + 1})
		if !bytes.Equal(watched, k.Bytes()) || !bytes.Equal(exported, watched) || (err != nil) != k.Crashes || (exportErr != nil) != k.Crashes {
			s.T.Errorf("round %d: watched %d bytes (%v) and exported %d (%v), of %d", i+1, len(watched), err, len(exported), exportErr, len(k.Bytes()))
		}
	}
}

// OneOff records a game with a player of its own, which leaves once its last key is out.
func (s *Scene) OneOff(site *stage.Site, seat string) *stage.Game {
	s.T.Helper()
	p, err := site.NewPlayer(seat)
	s.Must(err)
	game := s.Record(site, p, s.Noise(3*time.Second))
	<-game.Done
	s.Must(s.Within(2*time.Minute, p.WaitReleased))
	s.Must(site.Stop())
	time.Sleep(5 * time.Second)
	return game
}

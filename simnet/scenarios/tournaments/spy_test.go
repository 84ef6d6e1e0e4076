package tournaments

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// The organiser's secrets. Each is long enough not to turn up by chance.
const (
	finalName  = "the-final"
	finalTitle = "Ann meets Bob again"
	semiScore  = "777-555"
	newcomer   = "erin-the-substitute"
)

// A spy has cy's ticket, which holds all that the watch ticket does. It is in the tournament and in
// ann's semi-final, as everybody's neighbour.
type spy struct {
	scene
	site      *stage.Site
	cup, semi *rogue.Rogue
	topics    *rogue.Topics
	proof     rogue.Message
}

func (s scene) spy(semi []byte) *spy {
	y := &spy{scene: s, site: s.siteOf("cy")}
	y.cup, y.semi = y.enter(nil, ""), y.enter(semi, "ann")
	y.topics = y.cup.Topics()
	y.cup.Roam(100)
	y.semi.Roam(100)
	var err error
	y.proof, err = y.cup.SeatProof(y.site.Ticket.String())
	s.Must(err)
	return y
}

func (y *spy) enter(match []byte, channel string) *rogue.Rogue {
	r, err := y.site.NewRogue(rogue.Config{Match: match, Channel: channel})
	y.Must(err)
	return r
}

// survey asks the host all that it can, and returns the answers without the host's clock.
func (y *spy) survey() map[string]string {
	answers := map[string]string{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	ask := func(what string, r *rogue.Rogue, lane string, request rogue.Message, digest func(rogue.Message) any) {
		asking.Go(func() {
			var f rogue.Frame
			for try := 0; f.At.IsZero() && try < 3; try++ {
				f = r.Ask(r.Host.ID, lane+"/1", request, time.Second)
			}
			answer := fmt.Sprintf("%q", f.Payload)
			if f.At.IsZero() {
				answer = "nothing"
			} else if !f.Refusal && digest != nil {
				answer = fmt.Sprintf("%x", digest(f.Payload))
			}
			mu.Lock()
			defer mu.Unlock()
			answers[what] = answer
		})
	}
	log := func(m rogue.Message) any { return []any{m.All(1), m.Uint(9)} } // the entries and the head count
	ask("the tournament's log", y.cup, "log", nil, log)
	ask("the semi-final's log", y.semi, "log", nil, log)
	recorder := rogue.Message{}.Bytes(1, []byte("cy")).Fixed(2, 1).Fixed(3, 1)
	ask("cy's outlook", y.cup, "presence", rogue.Message{}.Bytes(1, recorder).Bytes(2, y.proof.Get(2)), nil)
	ask("cy's place", y.cup, "place", y.proof, nil)
	ask("a place in the final", y.cup, "place", slices.Clone(y.proof).Bytes(5, []byte(finalName)), nil)
	for _, name := range []string{"ann", "di", newcomer} {
		posing := rogue.Message{}.Bytes(1, []byte(name)).Bytes(2, y.proof.Get(2))
		ask("the place of "+name, y.cup, "place", posing, nil)
		ask(name+" as a caster", y.cup, "cast", rogue.Message{}.Bytes(1, posing), nil)
	}
	// A name that is refused tells of a seat, and one that is taken would change the log.
	leave := y.cup.Sign("member", ed25519.NewKeyFromSeed(make([]byte, 32)), rogue.Message{}.Bytes(1, []byte(newcomer)).Int(2, 1))
	ask("the newcomer in the chat", y.cup, "member", rogue.Message{}.Bytes(1, leave), func(rogue.Message) any { return "taken" })
	asking.Wait()
	return answers
}

// heard returns all that has come, also decrypted.
func (y *spy) heard() (all []byte) {
	for _, f := range slices.Concat(y.cup.Frames(), y.semi.Frames(), y.topics.Raw()) {
		if !f.Refusal && f.Lane != "place" { // which repeat the spy's own words
			all = append(all, f.Payload...)
		}
	}
	return slices.Concat(all, slices.Concat(y.topics.Heard("log")...))
}

func (s scene) idOf(spectator *node.Spectator, match string) []byte {
	s.await(match+" to be listed", func() bool { return listed(spectator, match).ID != "" })
	id, err := hex.DecodeString(listed(spectator, match).ID)
	s.Must(err)
	return id
}

// The organiser acts on a game's end, while that game is on the air and nothing else changes.
func TestSpyLearnsNothingOfTheOrganiser(t *testing.T) {
	run(t, func(s scene) {
		semi, other := s.pair("semi", "ann", "bob"), s.pair("other", "cy", "di")
		_, err := s.Site("relay").NewRelay(s.cup().RelayTicket())
		s.Must(err)
		ann, bob, fan := s.entrant("ann"), s.entrant("bob"), s.spectator("")
		s.spectator("dan")
		viewer, y := s.siteOf("").Watch(node.Pick{Match: "semi", Seat: "ann"}), s.spy(s.idOf(fan, "semi"))
		game := s.Record(ann.Site, ann.Player, s.Noise(3*time.Minute)) // the head count settles
		<-game.Done
		ended, before, entries := time.Now(), y.survey(), len(y.topics.Heard("log"))

		_, err = s.Host.OpenMatch(finalName, node.Settings{Tournament: "cup", Players: []string{"ann", "bob"}, Title: finalTitle})
		_, added := s.cup().AddSeat(newcomer)
		_, seated := other.AddSeat(newcomer)
		s.Must(errors.Join(err, added, seated, other.RemoveSeat("di"), s.cup().RemoveSeat("di"), semi.SetScore(semiScore), s.Host.CloseMatch("semi")))
		s.Record(bob.Site, bob.Player, s.Noise(gameLength))
		surveys := 0
		// The last block passes the gate a lead before its key, and the game's end is known from then.
		for ; time.Since(ended) < delay-s.cup().Settings().Lead-time.Second || surveys == 0; surveys++ {
			for what, answer := range y.survey() {
				if answer != before[what] || answer == "nothing" {
					t.Errorf("after %v, %s is\n%s\nand was\n%s", time.Since(ended), what, answer, before[what])
				}
			}
		}
		if more := len(y.topics.Heard("log")) - entries; more > 0 {
			t.Errorf("the tournament's log has gained %d entries", more)
		}
		time.Sleep(time.Until(ended.Add(delay - 4*time.Second)))
		y.survey()
		early, id := y.heard(), s.idOf(fan, finalName)
		s.Whole(game, viewer)
		time.Sleep(10 * time.Second)
		y.survey()
		secrets := map[string][]byte{"id": id, "id in hex": hex.AppendEncode(nil, id)}
		for _, word := range []string{finalName, finalTitle, semiScore, newcomer} {
			secrets[word] = []byte(word)
		}
		for _, name := range slices.Sorted(maps.Keys(secrets)) {
			if soon, ever := bytes.Contains(early, secrets[name]), bytes.Contains(y.heard(), secrets[name]); soon || !ever {
				t.Errorf("the spy has the %s too soon: %v, and in the end: %v", name, soon, ever)
			}
		}
		for _, player := range []entrant{ann, bob} {
			if bytes.Contains(y.heard(), player.IP()) || y.site.Met(player.Machine) {
				t.Errorf("the spy has the address of %s", player.Name)
			}
		}
		if !bytes.Contains(y.heard(), viewer.Site.IP()) {
			t.Error("the spy has not even a spectator's address")
		}
		if outlook := before["cy's outlook"]; !strings.Contains(outlook, "other") || len(y.topics.Heard("log")) == entries {
			t.Errorf("the spy has heard only %d entries of the log, and cy's outlook was %s", entries, outlook)
		}
	})
}

// A player knows the id of its own match at once. It asks everybody for its rival's game, which is then declared void.
func TestPlayersTicketOpensNothingEarly(t *testing.T) {
	run(t, func(s scene) {
		semi := s.pair("semi", "ann", "cy")
		ann, viewer := s.entrant("ann"), s.siteOf("").Watch(node.Pick{Match: "semi", Seat: "ann", Round: 1})
		y := s.spy(s.idOf(s.spectator(""), "semi"))
		began := time.Now()
		s.play(ann)
		play, links := s.chainOf(ann.Site, uint64(gameLength/time.Second))
		tag := rogue.Message{}.Fixed(1, binary.LittleEndian.Uint64(play.ID[:]))
		y.semi.Every(time.Second, func() {
			var asking sync.WaitGroup
			defer asking.Wait()
			y.semi.Tell([]rogue.Message{slices.Clone(tag).Int(5, 1).Int(6, y.semi.Tops()[tag.Tag()]+1).Int(8, 1)})
			for _, id := range y.semi.Neighbours() {
				asking.Go(func() { y.semi.Ask(id, "live/1", slices.Clone(tag).Int(2, 1).Int(3, 1), 900*time.Millisecond) })
				asking.Go(func() { y.semi.Ask(id, "bulk/1", slices.Clone(tag).Span(2, 1, 100), 900*time.Millisecond) })
			}
		})
		const aired = 4
		time.Sleep(time.Until(began.Add(delay + aired*time.Second + time.Second/2)))
		s.Must(semi.Void("ann", 1))
		time.Sleep(2 * delay)
		highest := 0
		for _, f := range y.semi.Frames() {
			for i, link := range links {
				if !bytes.Contains(f.Payload, link.Value[:]) {
					continue
				}
				if highest = max(highest, i+1); f.At.Sub(began) < delay+time.Duration(i+1)*time.Second {
					t.Errorf("link %d came %v after the game began", i+1, f.At.Sub(began))
				}
			}
		}
		if highest != aired || !viewer.Wait(0) || !errors.Is(viewer.Err, node.ErrVoid) {
			t.Errorf("the spy has link %d, want %d, and the viewer ended with %v", highest, aired, viewer.Err)
		}
	})
}

// chainOf reads a player's only journal, and returns the first links of its play.
func (s scene) chainOf(site *stage.Site, count uint64) (play *blocks.Play, links []keys.Link) {
	journals, err := filepath.Glob(filepath.Join(site.Config.Dir, "journals", "*"))
	s.Must(err)
	dir := filepath.Join(s.T.TempDir(), "journal")
	s.Must(os.CopyFS(dir, os.DirFS(journals[0])))
	store, err := blocks.OpenStore(dir, nil)
	s.Must(err)
	head := rogue.Message(store.Head())
	play, err = blocks.ParsePlay(head.Get(1))
	s.Must(errors.Join(err, store.Close()))
	chain, err := play.HolderChain([32]byte(head.Get(2)))
	s.Must(err)
	for n := range count {
		link, _ := chain.Link(n + 1) // a holder has them all
		links = append(links, link)
	}
	return play, links
}

package rounds

import (
	"bytes"
	"encoding/binary"
	"fmt"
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
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// The truth about a play, taken from the player's own disk.
type truth struct {
	play   *blocks.Play
	seed   [32]byte
	chain  *keys.Chain
	blocks map[uint64]*blocks.Block
	began  time.Time
	game   *stage.Game
}

func (tr *truth) tag() uint64 { return binary.LittleEndian.Uint64(tr.play.ID[:]) }

// sealed returns when block n was sealed, which is far off if it never was.
func (tr *truth) sealed(n uint64) time.Time {
	if b := tr.blocks[n]; b != nil {
		return tr.began.Add(b.Time)
	}
	return tr.began.Add(1000 * time.Hour)
}

// recordTruth plays a game and reads the finished journal, before any key is out.
func (s scene) recordTruth(site *stage.Site, p *node.Player, writes []stage.Write) *truth {
	tr := &truth{began: time.Now(), game: s.Record(site, p, writes), blocks: map[uint64]*blocks.Block{}}
	<-tr.game.Done
	journals, err := filepath.Glob(filepath.Join(site.Config.Dir, "journals", "*"))
	s.Must(err)
	dir := filepath.Join(s.T.TempDir(), "journal")
	s.Must(os.CopyFS(dir, os.DirFS(slices.Max(journals))))
	store, err := blocks.OpenStore(dir, nil)
	s.Must(err)
	head := rogue.Message(store.Head())
	tr.seed = [32]byte(head.Get(2))
	tr.play, err = blocks.ParsePlay(head.Get(1))
	s.Must(err)
	tr.chain, err = tr.play.HolderChain(tr.seed)
	s.Must(err)
	for n := uint64(1); n <= store.Have().Max(); n++ {
		tr.blocks[n], err = store.Get(n)
		s.Must(err)
	}
	s.Must(store.Close())
	return tr
}

// espionage runs two rounds past a spy that is a neighbour of the host, the player
// and every spectator, and asks each for everything, every second. It is even told
// the id of the second play, which is still a secret. It returns what went wrong.
func espionage(s scene, site *stage.Site, p *node.Player) (faults []string) {
	viewers := s.Audience(2, node.Pick{})
	spy, err := s.Site("spy").NewRogue(rogue.Config{Channel: "alice"})
	s.Must(err)
	spy.Roam(100)
	s.At(5 * time.Second)
	first := s.recordTruth(site, p, s.Noise(20*time.Second))
	second := s.recordTruth(site, p, s.Noise(10*time.Second))

	const bogus = 0xb0605
	var turn uint64
	spy.Every(time.Second, func() {
		turn++
		var asking sync.WaitGroup
		defer asking.Wait()
		for _, id := range spy.Neighbours() {
			ask := func(lane string, request rogue.Message, more ...rogue.Message) {
				asking.Go(func() { spy.Ask(id, lane, request, 900*time.Millisecond, more...) })
			}
			ask("log/1", rogue.Message{})
			for _, tag := range []uint64{first.tag(), second.tag(), bogus} {
				play, top := rogue.Message{}.Fixed(1, tag), spy.Tops()[tag]
				ask("live/1", slices.Clone(play).Int(2, top+1).Int(3, 1))
				// It sends no receipts, so each answer is a few blocks: it takes turns
				// between the newest and each part of the play.
				from := max(top, 3) - 2
				if turn%2 == 0 {
					from = 1 + turn*2%20
				}
				ask("bulk/1", slices.Clone(play).Span(2, from, 100_000))
				ask("pull/1", play, rogue.Message{}.Span(2, top+1, top+8).Int(3, 60_000).Int(4, 1))
			}
		}
		var news []rogue.Message
		for _, tag := range []uint64{first.tag(), second.tag()} {
			news = append(news, rogue.Message{}.Fixed(1, tag).Int(5, 1).Int(6, spy.Tops()[tag]+1).Int(8, 1).Int(9, 1))
		}
		spy.Tell(news)
	})
	// It also poses as the seat, and says that every block is an hour old.
	ancient := rogue.Message{}.Span(1, 1, 20).Bytes(3, rogue.Message{}.Int(1, 20).Int(2, 3_600_000))
	posing := spy.Ask(spy.Host.ID, "seat/1", rogue.Message{}.Bytes(1, first.play.Bytes()).Bytes(2, make([]byte, 32)).Bytes(3, ancient), time.Second)
	if !posing.Refusal {
		faults = append(faults, "the host took the spy for the seat")
	}
	s.At(harness.Delay + 45*time.Second)
	for _, w := range viewers {
		if !w.Wait(0) || w.Err != nil {
			s.T.Errorf("the spy kept %s from finishing: %v", w.Site.Name, w.Err)
		}
	}

	frames := spy.Frames()
	heard := map[string]bool{}
	for _, f := range frames {
		heard[f.From.String()] = true
	}
	if len(heard) != 4 {
		s.T.Errorf("the spy heard from %d peers, want the host, the player and two spectators", len(heard))
	}
	for _, tr := range []*truth{first, second} {
		faults = slices.Concat(faults, earlyKeys(s, frames, tr, spy.Secret), previews(frames, tr))
	}
	return slices.Concat(faults, spoilers(frames, first, second), tells(frames, second, bogus))
}

// earlyKeys searches every 32 bytes that the spy received, whatever they claim to
// be, for the seed, a link or a block's key. Then it decrypts what it has, and sees
// when each byte of the game could first be read.
func earlyKeys(s scene, frames []rogue.Frame, tr *truth, secret keys.Secret) (faults []string) {
	secret = secret.ForPlay(tr.play.ID)
	opens := map[[32]byte]uint64{tr.seed: tr.play.MaxNumber()}
	for n := uint64(1); n <= tr.play.MaxNumber(); n++ {
		link, _ := tr.chain.Link(n)
		if opens[link.Value] = n; tr.blocks[n] != nil {
			opens[link.Key(secret)] = n
		}
	}
	learned, found, held := tr.play.Chain(), map[uint64]time.Time{}, map[uint64]*blocks.Block{}
	for _, f := range frames {
		if b, err := tr.play.Verify(f.Payload); err == nil {
			held[b.Number] = b
		}
		for i := 0; i+32 <= len(f.Payload); i++ {
			value := [32]byte(f.Payload[i:])
			if n := opens[value]; n > 0 {
				if age := f.At.Sub(tr.sealed(n)); age < harness.Delay {
					faults = append(faults, fmt.Sprintf("early: key %d came after %v", n, age))
				}
				for m := learned.Top().Number + 1; m <= min(n, uint64(len(tr.blocks))); m++ {
					found[m] = f.At
				}
				_ = learned.Extend(keys.Link{Number: n, Value: value}, n) // what is no link opens nothing below
			}
		}
	}

	reader, err := blocks.NewReader(tr.play)
	s.Must(err)
	var read []byte
	for n := uint64(1); n <= uint64(len(tr.blocks)); n++ {
		link, ok := learned.Link(n)
		if !ok || held[n] == nil {
			s.T.Fatalf("the spy never got block %d and its key, so it proves nothing", n)
		}
		records, err := reader.Open(held[n], link.Key(secret))
		s.Must(err)
		for _, r := range records {
			read = append(read, r.Data...)
			if wrote, _ := tr.game.TimeOf(len(read) - 1); found[n].Sub(wrote) < harness.Delay {
				faults = append(faults, fmt.Sprintf("early: byte %d could be read after %v", len(read), found[n].Sub(wrote)))
			}
		}
	}
	if !bytes.Equal(read, tr.game.Bytes()) {
		s.T.Errorf("the spy read %d bytes of %d", len(read), len(tr.game.Bytes()))
	}
	return faults
}

// previews looks for any block, or any number of one, before delay minus lead.
func previews(frames []rogue.Frame, tr *truth) (faults []string) {
	for _, f := range frames {
		var highest uint64
		if b, err := tr.play.Verify(f.Payload); err == nil {
			highest = b.Number
		}
		if f.Lane == "mesh" {
			for _, news := range f.Payload.All(1) {
				if news.Tag() == tr.tag() {
					highest = max(highest, news.Highest(2), news.Uint(3), news.Uint(6))
				}
			}
		}
		if age := f.At.Sub(tr.sealed(highest)); highest > 0 && age < harness.Delay-harness.Lead {
			faults = append(faults, fmt.Sprintf("preview: block %d showed on the %s lane after %v", highest, f.Lane, age))
		}
	}
	return faults
}

// spoilers looks for the second round, which says that the first has ended, and for
// a round's end in the match log.
func spoilers(frames []rogue.Frame, first, second *truth) (faults []string) {
	for _, f := range frames {
		named := bytes.Contains(f.Payload, second.play.ID[:8]) || bytes.Contains(f.Payload, second.play.Bytes())
		if age := f.At.Sub(second.began); named && age < harness.Delay-harness.Lead {
			faults = append(faults, fmt.Sprintf("preview: the second round showed on the %s lane after %v", f.Lane, age))
		}
		if f.Lane != "log" || f.Refusal {
			continue
		}
		for _, entry := range f.Payload.All(1) {
			for _, fact := range entry.Get(1).All(4) {
				ended := string(fact.Get(1)) == "round/alice/1" && len(fact.Get(2).All(5)) > 0
				if age := f.At.Sub(first.sealed(uint64(len(first.blocks)))); ended && age < harness.Delay {
					faults = append(faults, fmt.Sprintf("preview: the log told of the end after %v", age))
				}
			}
		}
	}
	return faults
}

// tells compares the answers about a play that is behind the gate with those about
// one that does not exist.
func tells(frames []rogue.Frame, hidden *truth, bogus uint64) (faults []string) {
	answers := map[uint64]map[string]bool{hidden.tag(): {}, bogus: {}}
	for _, f := range frames {
		if seen := answers[f.Request.Tag()]; seen != nil && (f.Lane == "live" || f.Lane == "bulk") && f.At.Sub(hidden.began) < harness.Delay-harness.Lead {
			seen[fmt.Sprintf("%s %s %q", f.From, f.Lane, f.Payload)] = true
		}
	}
	if got, want := fmt.Sprint(answers[hidden.tag()]), fmt.Sprint(answers[bogus]); got != want || len(answers[bogus]) == 0 {
		faults = append(faults, fmt.Sprintf("preview: a hidden play is answered with %.300s, an unknown one with %.300s", got, want))
	}
	return faults
}

func TestSpyLearnsNothingBeforeItsTime(t *testing.T) {
	harness.Run(t, harness.Direct(node.Settings{}), world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		if faults := espionage(s, site, p); len(faults) > 0 {
			kinds := slices.CompactFunc(slices.Sorted(slices.Values(faults)), func(a, b string) bool { return a[:12] == b[:12] })
			t.Errorf("%d faults, among them:\n%s", len(faults), strings.Join(kinds, "\n"))
		}
	})
}

// A host whose clock is 1% fast opens the gate and releases keys too soon.
func TestSpyNoticesABrokenKeyHolder(t *testing.T) {
	harness.Run(t, harness.Direct(node.Settings{}), world.Weather{}, func(s scene) {
		s.Server.SetDrift(0.01)
		s.Keys.Disable()
		site, p := s.Player("alice")
		faults := strings.Join(espionage(s, site, p), "\n")
		for _, want := range []string{"early: key", "early: byte", "preview: block"} {
			if !strings.Contains(faults, want) {
				t.Errorf("the spy found no %q", want)
			}
		}
	})
}

package agree

import (
	"bytes"
	"crypto/sha256"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
)

// A tape is a finished play, all of which is due.
type tape struct {
	blocks  [][]byte
	read    int
	problem string
}

func (t *tape) Read() (Chunk, bool) {
	if t.read == len(t.blocks) {
		return Chunk{}, false
	}
	t.read++
	return Chunk{Number: uint64(t.read), Body: t.blocks[t.read-1], Clean: true, Last: t.read == len(t.blocks), Problem: t.problem}, true
}

func (*tape) Key(n uint64) keys.Key { return keys.Key{byte(n)} }
func (*tape) Due(uint64) bool       { return true }
func (*tape) Overdue(uint64) bool   { return true }
func (*tape) Silent() bool          { return true }
func (*tape) Gone() bool            { return true }

func (t *tape) Length() (uint64, bool) { return uint64(len(bytes.Join(t.blocks, nil))), true }

func (t *tape) Whole() bool { return t.problem == "" }

// judge cuts each body into blocks at random, has them judged, and joins the legs.
func judge(t *testing.T, random *rand.Rand, legs []Leg, bodies ...string) (string, *Referee, *Final) {
	t.Helper()
	spool, err := os.Create(filepath.Join(t.TempDir(), "body"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = spool.Close() }()
	if legs == nil {
		legs = []Leg{FirstLeg([32]byte{0})}
	}
	r := NewReferee(spool, legs)
	var tapes []*tape
	for i, body := range bodies {
		tp := &tape{blocks: [][]byte{nil}}
		for rest := []byte(body); len(rest) > 0; {
			n := random.IntN(min(len(rest), 4) + 1)
			tp.blocks, rest = append(tp.blocks, rest[:n]), rest[n:]
		}
		if !bytes.HasSuffix([]byte(body), []byte(".")) {
			tp.problem = "left"
		}
		tapes, r.Copies = append(tapes, tp), append(r.Copies, &Copy{Play: [32]byte{byte(i)}, Seat: i, Source: tp})
	}
	final, err := r.Step(false)
	if err != nil || final == nil {
		t.Fatalf("%q: %v, %v", bodies, final, err)
	}

	var out []byte
	splice := NewSplice()
	for i, leg := range r.Legs {
		limit := uint64(math.MaxUint64)
		if i+1 < len(r.Legs) {
			limit = r.Legs[i+1].Offset
		}
		if i > 0 && splice.Matches(leg.Offset, leg.Digest) {
			t.Errorf("%q: a leg's digest can be checked without a key", bodies)
		}
		if err := splice.Enter(leg); err != nil {
			t.Fatalf("%q: %v", bodies, err)
		}
		for j, data := range tapes[leg.Play[0]].blocks[leg.Block-1:] {
			n := leg.Block + uint64(j)
			records, err := splice.Take(n, keys.Key{byte(n)}, []blocks.Record{{Data: data}}, limit)
			if err != nil && splice.Length() < limit {
				t.Fatalf("%q: %v", bodies, err)
			}
			for _, record := range records {
				out = append(out, record.Data...)
			}
		}
	}
	if !splice.Matches(final.Length, r.Digest()) {
		t.Errorf("%q: %q is not the agreed body", bodies, out)
	}
	return string(out), r, final
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		bodies   []string
		want     string
		diverged []int
	}{
		{[]string{"abcdef."}, "abcdef.", nil},
		{[]string{"abXXXXXXX.", "abcdef.", "abcdef."}, "abcdef.", []int{0}},
		{[]string{"abcdef.", "abXXXX."}, "abcdef.", []int{1}},                       // a tie goes to the current play
		{[]string{"abX", "abcdef."}, "abcdef.", []int{0}},                           // or to the one that runs further
		{[]string{"ab", "abXXXX.", "abcdef."}, "abXXXX.", []int{2}},                 // or to the first seat
		{[]string{"abX.", "abX.", "abcdef.", "abcdef."}, "abcdef.", []int{0, 1}},    // also two against two
		{[]string{"aX", "abcY", "abcde", "abc", "abcdefg"}, "abcdefg", []int{0, 1}}, // nobody saw the end
		{[]string{"aXcdef.", "abcdef.", "abcd", "abcdZZ."}, "abcdef.", []int{0, 3}}, // who has diverged has no vote
		{[]string{"", "abc."}, "abc.", nil},
	} {
		for seed := range uint64(20) {
			got, r, final := judge(t, rand.New(rand.NewPCG(seed, 0)), nil, c.bodies...)
			var diverged []int
			for _, copy := range r.Copies {
				if copy.Diverged {
					diverged = append(diverged, copy.Seat)
				}
			}
			if got != c.want || !slices.Equal(diverged, c.diverged) || final.Whole != (got[len(got)-1] == '.') {
				t.Fatalf("%q gives %q without %v, %+v", c.bodies, got, diverged, final)
			}
			// A restarted host is bound by the legs that it has published.
			if again, restarted, _ := judge(t, rand.New(rand.NewPCG(seed, 0)), r.Legs, c.bodies...); again != got || !slices.Equal(restarted.Legs, r.Legs) {
				t.Fatalf("%q gives %q after a restart, by %+v", c.bodies, again, restarted.Legs)
			}
		}
	}
}

func TestSpliceRefusesAnotherGame(t *testing.T) {
	s := NewSplice()
	if err := s.Enter(FirstLeg([32]byte{})); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Take(1, keys.Key{}, []blocks.Record{{Data: []byte("abcdef")}}, math.MaxUint64); err != nil {
		t.Fatal(err)
	}
	if err := s.Enter(Leg{Offset: 6, Digest: Digest{1}}); err != ErrMismatch {
		t.Errorf("a wrong digest gives %v", err)
	}
	if err := s.Enter(FirstLeg([32]byte{1})); err != nil {
		t.Fatal(err)
	}
	if fresh, err := s.Take(1, keys.Key{}, []blocks.Record{{Data: []byte("abcXefgh")}}, math.MaxUint64); err != ErrMismatch || len(fresh) > 0 {
		t.Errorf("a play that differs from what was shown gives %v, %v", fresh, err)
	}
	if err := s.Enter(Leg{Offset: 6, BlockOffset: 6, Proof: 1}); err != nil {
		t.Fatal(err)
	}
	if fresh, err := s.Take(1, keys.Key{}, []blocks.Record{{Data: []byte("gh")}}, math.MaxUint64); err != ErrMismatch || len(fresh) > 0 {
		t.Errorf("a wrong masked digest gives %v, %v", fresh, err)
	}
}

func TestLoserStaysOutAfterARestart(t *testing.T) {
	spool, err := os.Create(filepath.Join(t.TempDir(), "body"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = spool.Close() }()
	r := NewReferee(spool, []Leg{FirstLeg([32]byte{0})})
	r.Copies = []*Copy{
		{Play: [32]byte{0}, Source: &tape{blocks: [][]byte{[]byte("abcd")}}},
		{Play: [32]byte{1}, Seat: 1, Source: &tape{blocks: [][]byte{[]byte("abXXXXXX")}}, Doomed: true, At: 2},
	}
	if final, err := r.Step(false); err != nil || final == nil || final.Length != 4 || len(r.Legs) != 1 || !r.Copies[1].Diverged {
		t.Errorf("%+v by %+v: %v", final, r.Legs, err)
	}
}

// Wherever a play is left, each byte of the body comes with one seat's aside, and so does the end.
func TestAsidesGoWithTheNextByte(t *testing.T) {
	play := func(aside string) (records []blocks.Record) {
		for _, body := range []string{"12", "34", ""} {
			records = append(records, blocks.Record{Section: blocks.Aside, Data: []byte(aside)}, blocks.Record{Data: []byte(body)})
		}
		return records
	}
	for offset, want := range []string{"b12b34b", "a12b34b", "a12b34b", "a12a34b", "a12a34b"} {
		splice, got := NewSplice(), ""
		put := func(records []blocks.Record, err error) {
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range records {
				got += string(r.Data)
			}
		}
		put(splice.Take(1, keys.Key{}, play("a"), uint64(offset)))
		if splice.MayStartAt(2, uint64(offset)) {
			t.Errorf("a block after byte %d may lack an aside", offset)
		}
		digest := sha256.Sum256([]byte("1234"[:offset]))
		put(nil, splice.Enter(Leg{Offset: uint64(offset), Digest: Digest(digest[:])}))
		put(splice.Take(1, keys.Key{}, play("b"), math.MaxUint64))
		if put(splice.Tail(), nil); got != want {
			t.Errorf("left at byte %d: got %s, want %s", offset, got, want)
		}
	}
}

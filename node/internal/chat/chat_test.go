package chat

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/chatpb"
)

var epoch = time.UnixMilli(1_800_000_000_000)

func at(d time.Duration) Moment { return Moment{Host: epoch.Add(d), Listening: d} }

func said(from string, stamp time.Duration) *chatpb.Said {
	return &chatpb.Said{From: from, UnixMs: epoch.Add(stamp).UnixMilli(), Text: "hi"}
}

func TestFloorTakesEachLiveSecondOnce(t *testing.T) {
	const s = time.Second
	f := NewFloor()
	for i, step := range []struct {
		now, stamp time.Duration
		want       error
	}{
		{2 * s, -s, ErrUntimely}, // before this node listened
		{20 * s, 20 * s, nil},
		{20 * s, 20*s + s/2, ErrTooFast},
		{20 * s, 19 * s, nil}, // it was overtaken
		{20 * s, 9 * s, ErrUntimely},
		{20 * s, 26 * s, ErrUntimely},
		{20 * s, 25 * s, nil},
		{20 * s, 18 * s, nil},
		{20 * s, 17 * s, ErrTooFast}, // a fifth at once
		{30 * s, 20 * s, ErrTooFast},
		{35 * s, 25 * s, ErrTooFast},
		{time.Hour, 25 * s, ErrUntimely},
	} {
		if err := f.Admit(said("ann", step.stamp), 100, at(step.now)); !errors.Is(err, step.want) {
			t.Errorf("step %d: got %v, want %v", i, err, step.want)
		}
	}
}

func TestFloorKeepsRoomForTheQuiet(t *testing.T) {
	for _, size := range []int{100, MaxSigned} {
		f, units := NewFloor(), 0
		for second := range 300 {
			now := time.Duration(second) * time.Second
			for i := range min(second, 50) {
				if f.Admit(said(fmt.Sprint(i), now), size, at(now)) == nil {
					units += (size + unit - 1) / unit
				}
				_ = f.Admit(&chatpb.Said{From: fmt.Sprint(i), UnixMs: at(now).Host.UnixMilli(), Typing: true}, 100, at(now))
			}
			if err := f.Admit(said("ann", now), 100, at(now)); second%10 == 0 && err != nil && f.speakers["ann"].restedAt <= now {
				t.Fatalf("lines of %d bytes shut a rested member out after %v: %v", size, now, err)
			}
			if err := f.Admit(said(fmt.Sprint("new", second), now), 100, at(now)); err != nil {
				t.Fatalf("lines of %d bytes shut a newcomer out after %v: %v", size, now, err)
			}
		}
		if units > 300*unitsPerSecond+unitBurst || units < 200*unitsPerSecond || len(f.speakers) > 50+45 {
			t.Errorf("lines of %d bytes: %d units got through, and %d members are remembered", size, units, len(f.speakers))
		}
	}
}

func TestTypingThatALineHasOvertakenIsOver(t *testing.T) {
	f, typing := NewFloor(), said("ann", time.Second)
	typing.Text, typing.Typing = "", true
	now := at(3 * time.Second)
	if err := errors.Join(f.Admit(said("ann", 2*time.Second), 100, now), f.Admit(typing, 100, now)); err != nil || len(f.Typing(now)) > 0 {
		t.Errorf("%q are typing: %v", f.Typing(now), err)
	}
}

func TestOutline(t *testing.T) {
	for name, posers := range map[string][]string{
		"alice": {"ALICE", "aIice", "a1ice", "аlісе", "ＡＬＩＣＥ", "Ålice", "a l.i_c\u200de", "alice\u3164", "𝐚𝐥𝐢𝐜𝐞", "alice\ufe0f"},
		"bob":   {"B0B", "ВОВ", "ΒΟΒ", "[bob]"},
	} {
		for _, poser := range posers {
			if Outline(poser) != Outline(name) {
				t.Errorf("%q has the outline %q, and %q %q", poser, Outline(poser), name, Outline(name))
			}
		}
	}
	var outlines []string
	for _, name := range []string{"alice", "alice2", "alicia", "Алиса", "愛麗絲", "किरण", "करण", "[BAR]bob", "bob"} {
		if err := CheckName(name); err != nil || slices.Contains(outlines, Outline(name)) {
			t.Errorf("%q is refused (%v), or taken for another", name, err)
		}
		outlines = append(outlines, Outline(name))
	}
}

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func TestTheLongestMessageFitsAndOpensOnlyAsSigned(t *testing.T) {
	m := &chatpb.Said{From: strings.Repeat("𠀀", maxName), UnixMs: -1, Text: strings.Repeat("😀", maxText), Marker: &chatpb.Marker{X: 1, Y: 1}}
	signed, err := Saying.Sign(testKey, [16]byte{1}, m)
	var got chatpb.Said
	if key, openErr := Saying.Open(signed, [16]byte{1}, &got); errors.Join(err, openErr, Check(m)) != nil || !proto.Equal(m, &got) || !key.Equal(testKey.Public()) {
		t.Fatalf("it does not open: %v, %v", err, openErr)
	}
	_, elsewhere := Saying.Open(signed, [16]byte{2}, &got)
	if _, otherwise := Joining.Open(signed, [16]byte{1}, &got); elsewhere == nil || otherwise == nil {
		t.Error("it opens in another match, or for another purpose")
	}
}

// FuzzMessage signs what it is given, since a mutation never gets past a signature.
func FuzzMessage(f *testing.F) {
	seed, _ := proto.Marshal(said("ann", time.Minute))
	f.Add(seed)
	f.Add([]byte("\x10\xff\xff\xff\xff\xff\xff\xff\xff\x7f\x22\x09\x09\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		var m chatpb.Said
		if _, err := Saying.Open(body, [16]byte{}, &m); err == nil && len(body) < headSize {
			t.Error("it opens without a signature")
		}
		signature := ed25519.Sign(testKey, slices.Concat([]byte(Saying), make([]byte, 16), body))
		if _, err := Saying.Open(slices.Concat(testKey[ed25519.SeedSize:], signature, body), [16]byte{}, &m); err != nil || Check(&m) != nil {
			return
		}
		if CheckName(m.From) == nil && Outline(m.From) == "" {
			t.Errorf("%q has no outline", m.From)
		}
		floor, now := NewFloor(), at(time.Minute)
		first := floor.Admit(&m, len(body), now)
		if floor.Admit(&m, len(body), now) == nil || first == nil && time.UnixMilli(m.UnixMs).Sub(now.Host).Abs() > maxAge {
			t.Errorf("%v is admitted twice, or when it is not live", &m)
		}
	})
}

func TestPaceGoesByTheLinesOwnTimes(t *testing.T) {
	const s = time.Second
	var p Pace
	for i, step := range []struct {
		key                    string
		now, stamp, slow, want time.Duration
	}{
		{"ann", 0, 0, 0, 0},
		{"ann", s, s, 0, 0},
		{"ann", 2 * s, 2*s + s/2, 30 * s, 29 * s},
		{"ben", 2 * s, 2 * s, 30 * s, 0},
		{"ann", 26 * s, 31 * s, 30 * s, 0}, // it came sooner than her last
		{"ben", 40 * s, 31 * s, 30 * s, s}, // it was held up
		{"ben", 41 * s, -time.Hour, 30 * s, 6 * s},
		{"ben", 47 * s, -time.Hour, 30 * s, 0},
		{"cy", time.Hour, time.Hour, MaxSlow, 0},
	} {
		key, stamp := ed25519.PublicKey(step.key), epoch.Add(step.stamp).UnixMilli()
		got := p.Wait(key, stamp, step.slow, at(step.now))
		if got == 0 {
			p.Note(key, stamp, at(step.now))
		}
		if got != step.want {
			t.Errorf("step %d: got %v, want %v", i, got, step.want)
		}
	}
	if len(p.latest) != 1 {
		t.Errorf("it remembers %d members", len(p.latest))
	}
}

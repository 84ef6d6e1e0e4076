package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/cmd/libdelaycast/internal/testhost"
	"github.com/delaycast/delaycast/node"
)

func TestBinding(t *testing.T) {
	t.Parallel()
	compileCSharp(t, "testdata/Binding.cs").check(t)
}

func TestRhythmGameThroughTwoCuts(t *testing.T) {
	t.Parallel()
	rhythm := compileCSharp(t, "examples/Rhythm.cs")
	host := testhost.Start(t, node.Settings{})
	game := rhythm.command(t, host.PlayerTicket, "play", testhost.Config(t.TempDir()))
	stdout, err := game.StdoutPipe()
	must(t, err)
	must(t, game.Start())
	var played strings.Builder
	lines := bufio.NewScanner(stdout)
	playUntil := func(prefix string) {
		for lines.Scan() {
			if played.WriteString(lines.Text() + "\n"); strings.HasPrefix(lines.Text(), prefix) {
				return
			}
		}
		t.Fatalf("the game stopped before %q:\n%s", prefix, &played)
	}
	// A cut lasts until the host counts the player as out of touch.
	const song = 3
	awaitLine := func(up bool) {
		testhost.Await(t, "the line to change", func() bool {
			r := host.Round(song).Recording
			return r.Connected == up || r.Confirmed
		})
	}

	playUntil("bundle 5 ")
	testhost.Await(t, "the song to reach the host", func() bool { return host.Round(song).Recording.Sealed > 0 })
	host.Cut.Store(true)
	awaitLine(false)
	host.Cut.Store(false)
	awaitLine(true)
	playUntil("bundle 68 ")
	host.Cut.Store(true)
	playUntil("saved")
	awaitLine(false)
	host.Cut.Store(false)
	playUntil("safe to quit")
	must(t, game.Wait())

	var stored strings.Builder
	for round := 1; round <= song; round++ {
		for _, r := range whole(t, host, round) {
			digest := sha256.Sum256(r.Data)
			fmt.Fprintf(&stored, "bundle %d %X\n", binary.LittleEndian.Uint32(r.Data), digest[:8])
		}
		stored.WriteString("finished\n")
	}
	if stored.String()+"saved\nsafe to quit\n" != played.String() {
		t.Fatalf("played:\n%s\nstored:\n%s", &played, &stored)
	}
	_, report := host.Stored(song)
	events := report.Plays[0].Events
	if !slices.ContainsFunc(events, func(e node.Event) bool { return e.Kind == "outage" }) {
		t.Errorf("the host saw no outage, so the cuts tested nothing: %v", events)
	}

	watched := rhythm.run(t, host.WatchTicket, "watch", fmt.Sprint(song), testhost.Config(t.TempDir()))
	if !strings.HasPrefix(watched, "bundle 74 ") || !strings.HasSuffix(stored.String(), watched+"finished\n") {
		t.Errorf("a viewer from the newest keyframe saw:\n%s", watched)
	}
}

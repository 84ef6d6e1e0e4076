package node_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/delaycast/delaycast/node"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A host, a player and a spectator, all on this machine.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "delaycast")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	cfg := node.Config{Dir: dir, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}

	host, err := node.NewHost(cfg)
	check(err)
	defer func() { check(host.Close()) }()
	match, err := host.OpenMatch("final", node.Settings{Players: []string{"ann"}, Delay: time.Second})
	check(err)
	ticket, err := match.SeatTicket("ann")
	check(err)

	player, err := node.NewPlayer(ticket, cfg)
	check(err)
	defer func() { check(player.Close()) }()
	recorder, err := player.Record(node.PlayConfig{})
	check(err)
	played := time.Now()
	_, err = io.WriteString(recorder, "1. e4 e5")
	check(err)
	check(recorder.Close())

	spectator, err := node.NewSpectator(ctx, match.WatchTicket(), cfg)
	check(err)
	defer func() { check(spectator.Close()) }()
	viewer, err := spectator.Watch(ctx, node.Pick{Round: 1})
	check(err)
	record, err := viewer.Next()
	check(err)
	fmt.Printf("%s\nafter the delay: %v\n", record.Data, time.Since(played) >= time.Second)
	// Output:
	// 1. e4 e5
	// after the delay: true
}

// A tournament opens a match and hands out its tickets.
func ExampleHost() {
	host, err := node.NewHost(node.Config{})
	check(err)
	match, err := host.OpenMatch("Grand final", node.Settings{Players: []string{"ann", "bob"}, Delay: 3 * time.Minute})
	check(err)
	for _, seat := range match.Settings().Players {
		ticket, err := match.SeatTicket(seat)
		check(err)
		fmt.Println("only for", seat+":", ticket)
	}
	fmt.Println("for everybody:", match.WatchTicket())
	time.Sleep(2 * time.Hour) // the match
	check(host.Close())
}

// A game records its replay as it would to a file.
func ExamplePlayer() {
	ticket, err := node.ParseTicket(os.Getenv("PLAYER_TICKET"))
	check(err)
	player, err := node.NewPlayer(ticket, node.Config{})
	check(err)
	recorder, err := player.Record(node.PlayConfig{})
	check(err)
	for turn := range 100 {
		_, err := fmt.Fprintln(recorder, "turn", turn)
		check(err)
	}
	check(recorder.Close())
	check(player.WaitConfirmed(context.Background())) // the host releases the remaining keys
	check(player.Close())
}

// A game reads a seat's replay, one delay late and at its original pace.
func ExampleSpectator() {
	ticket, err := node.ParseTicket(os.Getenv("WATCH_TICKET"))
	check(err)
	spectator, err := node.NewSpectator(context.Background(), ticket, node.Config{})
	check(err)
	viewer, err := spectator.Watch(context.Background(), node.Pick{Seat: "ann"})
	check(err)
	_, err = io.Copy(os.Stdout, viewer) // node.ErrIncomplete names whatever is missing
	check(err)
	check(spectator.Close())
}

// A frame loop joins live play, and never waits for it.
func ExampleViewer_TryNext() {
	ctx := context.Background()
	ticket, err := node.ParseTicket(os.Getenv("WATCH_TICKET"))
	check(err)
	spectator, err := node.NewSpectator(ctx, ticket, node.Config{})
	check(err)
	viewer, err := spectator.Watch(ctx, node.Pick{Seat: "ann", From: node.Live})
	check(err)
	for range time.Tick(time.Second / 60) {
		record, ok, err := viewer.TryNext()
		for ; ok; record, ok, err = viewer.TryNext() {
			fmt.Printf("%s: %s", viewer.Progress().Details["map"], record.Data)
		}
		if err == io.EOF {
			break
		}
		check(err)
	}
	check(spectator.Close())
}

// A menu lists a tournament's matches whenever they change.
func ExampleSpectator_Changed() {
	ticket, err := node.ParseTicket(os.Getenv("WATCH_TICKET"))
	check(err)
	spectator, err := node.NewSpectator(context.Background(), ticket, node.Config{})
	check(err)
	for {
		changed := spectator.Changed()
		for _, match := range spectator.Status().Matches {
			fmt.Println(match.Name, match.Title, match.Seats) // Pick.Match takes the name
		}
		<-changed
	}
}

package watch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
)

const (
	// chatJoinTimeout is how long the game waits to hear whether the name is free.
	chatJoinTimeout = 5 * time.Second
	// maxTypedLine is more bytes than a line of chat can have.
	maxTypedLine = 4096
)

// joinChat shows the chat and sends what is typed, if --chat asks for that. Only a name
// that is refused is an error: the game can be watched while the host is away.
func (c *command) joinChat(ctx context.Context, spectator *node.Spectator) (leave func(), err error) {
	if c.chat == "" {
		return func() {}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	leave = func() {
		cancel()
		running.Wait()
	}
	messages := spectator.Listen(ctx)
	running.Go(func() {
		for m := range messages {
			c.showMessage(m)
		}
	})
	brief, stop := context.WithTimeout(ctx, chatJoinTimeout)
	defer stop()
	awaited := func(err error) bool {
		return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, node.ErrUnreachable)
	}
	joinErr := spectator.JoinChat(brief, c.chat)
	if joinErr != nil && !awaited(joinErr) && ctx.Err() == nil {
		leave()
		return nil, cli.WithFlag(joinErr, "--chat")
	}
	if c.game.Chat = spectator; console.IsTerminal(os.Stdin) {
		c.Console.LeaveRoomToType()
	}
	running.Go(func() {
		if awaited(joinErr) {
			c.Logger.Warn("The host has not let you into the chat yet. You can listen, and it will be asked again.")
		}
		for awaited(joinErr) {
			joinErr = spectator.JoinChat(ctx, c.chat)
		}
		if joinErr == nil {
			status := spectator.Status() // a tournament may have no match yet
			name := slices.Concat(status.Tournaments, status.Matches)[0].Chat.Name
			c.Console.Event("chat_joined", map[string]any{"name": name}, "You are in the chat as %s: type a line and press Enter.", name)
			c.sayLines(ctx, spectator, os.Stdin)
		} else if ctx.Err() == nil {
			c.Logger.Warn("You are not in the chat: " + joinErr.Error())
		}
	})
	return leave, nil
}

// showMessage puts the name first and in brackets that no name can hold, so no line
// passes for another's or for the command's own.
func (c *command) showMessage(m node.Message) {
	switch {
	case m.Marker != nil:
		c.Console.Event("marker", m, "%s", strings.TrimSuffix(fmt.Sprintf("<%s: marker at %.0f, %.0f> %s", m.From, m.Marker.X, m.Marker.Y, m.Text), " "))
	case !m.Typing:
		c.Console.Event("chat", m, "<%s> %s", m.From, m.Text)
	}
}

// sayLines sends one line a second until the input or ctx ends.
func (c *command) sayLines(ctx context.Context, spectator *node.Spectator, input io.Reader) {
	lines := make(chan string)
	go readLines(ctx, input, lines) // a read of standard input cannot be interrupted, so it is not waited for
	for {
		select {
		case <-ctx.Done():
			return
		case line := <-lines:
			if err := spectator.Say(node.Message{Text: line}); err != nil {
				c.Console.Event("chat_refused", map[string]any{"text": line}, "Not sent: %v.", err)
				continue
			}
		}
		task.Sleep(ctx, time.Second)
	}
}

// readLines skips empty lines, and keeps only the start of one that is far too long.
func readLines(ctx context.Context, input io.Reader, lines chan<- string) {
	for r := bufio.NewReaderSize(input, maxTypedLine); ; {
		start, more, err := r.ReadLine()
		line := strings.TrimSpace(string(start))
		for more && err == nil {
			_, more, err = r.ReadLine()
		}
		if line != "" {
			select {
			case lines <- line:
			case <-ctx.Done():
				return
			}
		}
		if err != nil {
			return
		}
	}
}

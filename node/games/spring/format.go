package spring

import (
	"fmt"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/tape"
)

// Format is that of a demo. Its records join into the demo's stream of messages, whispers included, and not into a file.
var Format = games.Format{Name: "spring", Title: "Spring", Extension: ".sdfz", Is: springdemo.Is, Read: readReplay, OwnMatch: true}

func readReplay(file []byte) (*games.Replay, error) {
	demo, err := springdemo.Unpack(file, games.MaxReplay)
	if err != nil {
		return nil, err
	}
	t, end := tape.New(demo.Data), 0
	err = demo.Walk(func(at time.Duration, message []byte) error {
		// The tape checks both limits too, but does not know the place in the demo.
		if at > blocks.MaxPlayTime || t.Len() == tape.MaxRecords {
			return fmt.Errorf("the game has gone on for over %.0f hours or %d frames", blocks.MaxPlayTime.Hours(), tape.MaxRecords)
		}
		if springmsg.IsFrame(message) {
			t.Frame()
		}
		// The messages are closed up over what has been read, to spare a second copy.
		end += copy(demo.Data[end:], message)
		t.Write(end, at)
		return t.Err
	})
	if err != nil {
		return nil, err
	}
	return t.Replay()
}

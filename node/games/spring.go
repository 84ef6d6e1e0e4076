package games

import (
	"fmt"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

func readSpring(file []byte) (*tape, error) {
	demo, err := springdemo.Unpack(file, maxSize)
	if err != nil {
		return nil, err
	}
	t, end := newTape(demo.Data), 0
	return t, demo.Walk(func(at time.Duration, message []byte) error {
		// The tape checks both limits too, but does not know the place in the demo.
		if at > blocks.MaxPlayTime || len(t.records) == maxRecords {
			return fmt.Errorf("the game has gone on for over %.0f hours or %d frames", blocks.MaxPlayTime.Hours(), maxRecords)
		}
		if springmsg.IsFrame(message) {
			t.frame()
		}
		// The messages are closed up over what has been read, to spare a second copy.
		end += copy(demo.Data[end:], message)
		t.write(end, at)
		return t.err
	})
}

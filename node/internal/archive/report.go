package archive

import (
	"fmt"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/units"
)

func describeEvent(e *pb.Event) Event {
	set, _ := blocks.UnpackSet(e.Blocks) // at worst it is empty
	d := time.Duration(min(e.DurationMs, 1<<40)) * time.Millisecond
	event := Event{Time: time.UnixMilli(e.UnixMs), Kind: names.Line(e.Kind), Blocks: set.String(), Seconds: d.Seconds()}
	switch event.Text = event.Kind; e.Kind {
	case "opened":
		event.Text = "the player opened the play"
	case "outage":
		event.Text = fmt.Sprintf("the player was back after %s out of touch", units.Exact(d))
	case "resend":
		event.Text = "the host asked for " + programme.NameBlocks(set)
	case "release":
		event.Text = fmt.Sprintf("the host released the key of %s, at least %s after it was sealed", programme.NameBlocks(set), units.Exact(d))
	case "restart":
		event.Text = "the host restarted"
	case "confirmed":
		event.Text = fmt.Sprintf("the host had %s on its disk", programme.NameBlocks(set))
	case "cut":
		event.Text = "the host stopped waiting for the player"
	case "void":
		event.Text = "the organiser declared the round void"
	case "conflict":
		event.Text = programme.ConflictProblem(set.Min())
	}
	return event
}

// Report is node.Report.
type Report struct {
	Match        string
	Host         string
	DelaySeconds float64
	Round        int
	Plays        []PlayReport
	Bytes        uint64
	SHA256       string
	Problem      string
	File         string
	Details      map[string]string
}

// PlayReport is node.PlayReport.
type PlayReport struct {
	Seat     string
	SeatKey  string
	Play     string
	Started  time.Time
	Seconds  float64
	Blocks   string
	Events   []Event
	Diverged string
}

// Event is node.Event.
type Event struct {
	Time    time.Time
	Kind    string
	Blocks  string
	Seconds float64
	Text    string
}

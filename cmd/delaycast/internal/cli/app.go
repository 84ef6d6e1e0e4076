package cli

import (
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
)

// ProgressTick is how often a line of progress is brought up to date.
const ProgressTick = 250 * time.Millisecond

// An App is what the commands share.
type App struct {
	JSON       bool
	Console    *console.Console // nil until the flags have been read
	Interrupts Interrupts
}

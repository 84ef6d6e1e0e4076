package watch

import (
	"fmt"
	"math"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

func (c *command) showViewer(p node.Progress, assets *node.AssetStatus) {
	position := units.Seconds(math.Floor(p.PositionSeconds))
	var line string
	switch p.Phase {
	case node.Waiting:
		line = "Waiting: " + p.Reason
	case node.Counting:
		line = fmt.Sprintf("Round %s airs in %s", cli.RoundName(p), units.Seconds(math.Ceil(p.AirsInSeconds)))
	case node.CatchingUp:
		line = fmt.Sprintf("Catching up: at %s of %s, %s", position, units.Seconds(math.Floor(p.ReleasedSeconds)), units.Size(p.Bytes))
	case node.Playing:
		line = fmt.Sprintf("Playing round %s: at %s, %s", cli.RoundName(p), position, units.Size(p.Bytes))
	case node.Paused:
		line = fmt.Sprintf("Paused at %s: %s", position, p.Reason)
	case node.Stalled:
		line = fmt.Sprintf("Stalled at %s: %s", position, p.Reason)
	default:
		return
	}
	lines := []string{line}
	if len(p.Details) > 0 {
		lines = append(lines, "Details: "+cli.DescribeDetails(p.Details))
	}
	if assets != nil {
		lines = append(lines, "Fetching "+cli.DescribeAssets(assets))
	}
	c.Console.Progress(string(p.Phase), struct {
		node.Progress
		Assets *node.AssetStatus `json:"assets,omitempty"`
	}{p, assets}, lines...)
}

package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
)

func TestMatchTellsOfMissingUplink(t *testing.T) {
	for missing, want := range map[int]string{0: "", 2500: "the audience lacks 20 kbit/s of uplink", 300_000: "the audience lacks 2.4 Mbit/s of uplink"} {
		text := strings.Join(DescribeMatch(node.MatchStatus{Name: "m", MissingUplink: missing}, time.Now()), "\n")
		if !strings.Contains(text, want) || strings.Contains(text, "uplink") != (missing > 0) {
			t.Errorf("with %d bytes a second missing:\n%s", missing, text)
		}
	}
}

package cast

import (
	"testing"

	"github.com/delaycast/delaycast/blocks"
)

func TestWhatComesDueIsLiveAndWhatWasDueIsCatchUp(t *testing.T) {
	all, none := blocks.Span(1, 1000), blocks.Set{}
	for name, c := range map[string]struct {
		want        want
		tally       tally
		out         uint64
		live, older blocks.Set
	}{
		"a lump":                    {want{blocks: all, live: true}, tally{blocks.Span(1, 10), 10, true}, 14, blocks.Span(11, 14), none},
		"a lump for a page":         {want{blocks: all}, tally{blocks.Span(1, 10), 10, true}, 14, blocks.Span(11, 14), none},
		"a lump that begins a play": {want{blocks: all, live: true}, tally{seen: true}, 4, blocks.Span(1, 4), none},
		"a late caster":             {want{blocks: all, live: true}, tally{}, 100, blocks.Span(100, 100), blocks.Span(1, turn)},
		"a page that is back":       {want{blocks: blocks.Span(51, 1000)}, tally{}, 100, none, blocks.Span(51, 50+turn)},
		"catch-up goes on":          {want{blocks: all}, tally{blocks.Span(1, 8), 100, true}, 101, blocks.Span(101, 101), blocks.Span(9, 8+turn)},
		"blocks that are unwanted":  {want{blocks: blocks.Span(1, 11)}, tally{blocks.Span(1, 10), 10, true}, 14, blocks.Span(11, 11), none},
		"the end of an outage":      {want{blocks: all}, tally{blocks.Span(1, 10), 10, true}, 500, blocks.Span(501-mostLive, 500), blocks.Span(11, 10+turn)},
	} {
		if live, older := c.want.next(blocks.Span(1, c.out), c.tally); live.String() != c.live.String() || older.String() != c.older.String() {
			t.Errorf("%s: {%v} is live and {%v} is catch-up, want {%v} and {%v}", name, live, older, c.live, c.older)
		}
	}
}

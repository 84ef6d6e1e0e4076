package rounds

import (
	"crypto/ed25519"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
)

func TestBusyHostPutsANewPlayOffBeforeItsPlayerGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seed := [32]byte{1}
		play, err := blocks.NewPlay(blocks.Opening{Interval: blocks.MaxInterval}, ed25519.NewKeyFromSeed(seed[:]), seed)
		if err != nil {
			t.Fatal(err)
		}
		turn, began := task.NewTurn(), time.Now()
		time.AfterFunc(lane.Patience*3/4, turn.Take())
		if refusal := walkChain(t.Context(), turn, play, seed[:]); refusal == nil || refusal.Final || time.Since(began) >= lane.Patience {
			t.Errorf("without a turn, the answer after %v is %+v", time.Since(began), refusal)
		}
		if refusal := walkChain(t.Context(), turn, play, seed[:]); refusal != nil {
			t.Errorf("the second call is refused: %v", refusal)
		}
		if refusal := walkChain(t.Context(), turn, play, make([]byte, 32)); refusal == nil || !refusal.Final {
			t.Errorf("a wrong seed gets %+v", refusal)
		}
	})
}

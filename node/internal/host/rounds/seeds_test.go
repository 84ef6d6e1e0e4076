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

func newPlay(t *testing.T, nth byte) (*blocks.Play, [32]byte) {
	seed := [32]byte{nth}
	play, err := blocks.NewPlay(blocks.Opening{Interval: blocks.MaxInterval}, ed25519.NewKeyFromSeed(seed[:]), seed)
	if err != nil {
		t.Fatal(err)
	}
	return play, seed
}

func TestAnAiredOpeningWithWrongSeedsCostsOneWalkASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, walks := newSeedChecker(task.NewTurn()), 0
		aired, right := newPlay(t, 1)
		for range 100 {
			if s.check(t.Context(), aired, make([]byte, 32)).Final {
				walks++
			}
		}
		fresh, seed := newPlay(t, 2)
		if refusal := s.check(t.Context(), fresh, seed[:]); walks != 2 || refusal != nil {
			t.Errorf("after %d walks, a new play gets %+v", walks, refusal)
		}
		time.Sleep(time.Second)
		if refusal := s.check(t.Context(), aired, right[:]); refusal != nil {
			t.Errorf("its own player gets %+v", refusal)
		}
	})
}

func TestBusyHostPutsANewPlayOffBeforeItsPlayerGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		play, seed := newPlay(t, 1)
		turn, began := task.NewTurn(), time.Now()
		s := newSeedChecker(turn)
		time.AfterFunc(lane.Patience*3/4, turn.Take())
		if refusal := s.check(t.Context(), play, seed[:]); refusal == nil || refusal.Final || time.Since(began) >= lane.Patience {
			t.Errorf("without a turn, the answer after %v is %+v", time.Since(began), refusal)
		}
		if refusal := s.check(t.Context(), play, seed[:]); refusal != nil {
			t.Errorf("the second call is refused: %v", refusal)
		}
		if refusal := s.check(t.Context(), play, make([]byte, 32)); refusal == nil || !refusal.Final {
			t.Errorf("a wrong seed gets %+v", refusal)
		}
	})
}

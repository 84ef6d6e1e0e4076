package replica

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/keys"
)

func TestLumpThatHasNotComeIsNoTimeRecorded(t *testing.T) {
	old, fresh := stored(t, interval), stored(t)
	old.Prove(keys.Age{Number: 1, Age: 5 * interval})
	fresh.Prove(keys.Age{Number: 12})
	if !old.Overlaps(fresh) {
		t.Error("without its player's word, twelve blocks are not twelve intervals")
	}
	if fresh.HearAge(uint64(time.Second.Milliseconds())); old.Overlaps(fresh) || fresh.Overlaps(old) {
		t.Error("a play of one second overlaps one that ended long before")
	}
}

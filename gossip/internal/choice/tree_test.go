package choice

import (
	"testing"
	"time"
)

func TestATreeFailsWhenItStaysLateOrFull(t *testing.T) {
	arrive := func(slacks ...time.Duration) func(*Tree) {
		return func(tree *Tree) {
			for i, slack := range slacks {
				tree.Arrived(cadence, uint64(i+1), slack*time.Second, moment)
			}
		}
	}
	crowd := func(gap time.Duration) func(*Tree) {
		return func(tree *Tree) {
			tree.Crowded(moment.Add(-gap))
			tree.Crowded(moment)
		}
	}
	for name, c := range map[string]struct {
		happen func(*Tree)
		failed bool
	}{
		"in time":        {arrive(29, 29, 29, 29, 29), false},
		"ever later":     {arrive(16, 14, 13, 12), true},
		"catching up":    {arrive(1, 2, 3, 4, 5), false},
		"full at first":  {crowd(time.Second), false},
		"full again":     {crowd(5 * time.Second), true},
		"full, long ago": {crowd(time.Minute), false},
	} {
		var tree Tree
		if c.happen(&tree); tree.Failed(moment) != c.failed || tree.Failed(moment.Add(treeRest)) {
			t.Errorf("%s: failed is %v", name, tree.Failed(moment))
		}
	}
}

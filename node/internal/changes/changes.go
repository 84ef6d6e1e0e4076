package changes

import (
	"cmp"
	"slices"
)

// A List holds about one entry for each key. The zero value is empty; its owner guards it.
type List[K comparable] struct {
	order  []change[K]
	latest map[K]uint64
	count  uint64
}

type change[K comparable] struct {
	number uint64
	key    K
}

// Add notes that a key has changed.
func (l *List[K]) Add(key K) {
	if l.latest == nil {
		l.latest = map[K]uint64{}
	}
	l.count++
	l.order, l.latest[key] = append(l.order, change[K]{l.count, key}), l.count
	if len(l.order) > 2*len(l.latest) {
		l.order = slices.DeleteFunc(l.order, func(c change[K]) bool { return l.latest[c.key] != c.number })
	}
}

// Since returns, once each, the keys that have changed after a cursor, and the next cursor.
// The first cursor is 0.
func (l *List[K]) Since(cursor uint64) (keys []K, next uint64) {
	from, _ := slices.BinarySearchFunc(l.order, cursor+1, func(c change[K], n uint64) int { return cmp.Compare(c.number, n) })
	for _, c := range l.order[from:] {
		if l.latest[c.key] == c.number {
			keys = append(keys, c.key)
		}
	}
	return keys, l.count
}

package host

import (
	"cmp"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
)

// A register is a host's matches, or its tournaments, or one tournament's matches. It is safe
// for concurrent use.
type register struct {
	noun, folder string

	mu     sync.Mutex
	list   []*Match // oldest first; it is replaced, or added to
	byName map[string]*Match
}

func newRegister(noun, folder string) *register {
	return &register{noun: noun, folder: folder, byName: map[string]*Match{}}
}

func (r *register) add(m *Match) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key, at := names.Fold(m.Name()), len(r.list)
	for at > 0 && r.list[at-1].created > m.created {
		at--
	}
	if r.byName[key] = cmp.Or(r.byName[key], m); at < len(r.list) {
		r.list = slices.Clone(r.list)
	}
	r.list = slices.Insert(r.list, at, m)
}

func (r *register) remove(m *Match) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = slices.DeleteFunc(slices.Clone(r.list), func(other *Match) bool { return other == m })
	delete(r.byName, names.Fold(m.Name()))
}

// all returns a list that must not be changed.
func (r *register) all() []*Match {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.list
}

// find returns nil if nothing has that name, in any letter case.
func (r *register) find(name string) *Match {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byName[names.Fold(name)]
}

// get is find with an error that names the choices, or says that the name is in the other register.
func (r *register) get(name string, other *register) (*Match, error) {
	if m := r.find(name); m != nil {
		return m, nil
	}
	if m := other.find(name); m != nil {
		return nil, fault.Invalid("there is no %s %q: that is a %s, so ask for it as one", r.noun, m.Name(), other.noun)
	}
	var known []string
	for _, m := range r.all() {
		known = append(known, m.Name())
	}
	if len(known) == 0 {
		return nil, fault.Invalid("there is no %s %q, nor any other: create it first", r.noun, name)
	}
	return nil, fault.Invalid("there is no %s %q: choose one of %s", r.noun, name, names.Some(known, ", "))
}

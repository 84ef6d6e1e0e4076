package choice

import (
	"testing"
	"time"
)

const (
	interval = time.Second
	lead     = 30 * time.Second
	step     = 10 * time.Millisecond
)

// A scene is a choice and its clock.
type scene struct {
	*Parent[string]
	t   *testing.T
	now time.Time
}

// newScene starts with block 1 just in from the parent.
func newScene(t *testing.T) *scene {
	s := &scene{NewParent[string](interval, lead, 0), t, start}
	s.claim("parent", 1)
	s.moves("parent", 0)
	s.Arrived(1, s.now)
	return s
}

func (s *scene) claim(p string, top uint64) { s.Claim(p, top, false, false, s.now) }

// run lets up to d pass, and returns the first new parent.
func (s *scene) run(d time.Duration, each func()) string {
	for end := s.now.Add(d); ; s.now = s.now.Add(step) {
		if each != nil {
			each()
		}
		if p, ok := s.Pick(s.now); ok || !s.now.Before(end) {
			return p
		}
	}
}

func (s *scene) moves(want string, within time.Duration) {
	s.t.Helper()
	if got := s.run(within, nil); got != want || s.Current() != want {
		s.t.Fatalf("within %v the new parent is %q, want %q", within, got, want)
	}
}

func (s *scene) stays(d time.Duration) {
	s.t.Helper()
	if got := s.run(d, nil); got != "" {
		s.t.Fatalf("at %v it moves to %q", s.now.Sub(start), got)
	}
}

func TestNeverMovesToANeighbourWithNothingNew(t *testing.T) {
	s := newScene(t)
	s.claim("child", 1)
	s.stays(time.Minute)
	s.Forget("parent")
	s.stays(time.Minute)
	s.claim("child", 2)
	s.moves("child", 0)
}

func TestKeepsAParentThatIsOnlyALittleSlower(t *testing.T) {
	s := newScene(t)
	for n := uint64(2); n < 100; n++ {
		s.stays(interval - 5*step)
		s.claim("rival", n)
		s.stays(5 * step)
		if s.Hungry(s.now) {
			t.Fatalf("it is hungry for block %d, which is on time", n)
		}
		s.Arrived(n, s.now)
	}
}

func TestLeavesASilentParentWellWithinTheLead(t *testing.T) {
	s := newScene(t)
	s.stays(interval)
	s.claim("rival", 2)
	s.moves("rival", lead/4)
	if !s.Hungry(s.now.Add(interval)) {
		t.Error("it is not hungry for an overdue block")
	}
}

func TestLeavesAParentThatKeepsItsCadenceButTrails(t *testing.T) {
	s := newScene(t)
	got := s.run(lead/2, func() {
		n := 1 + uint64(s.now.Sub(start)/interval)
		s.Arrived(n, s.now)
		s.claim("rival", n+10)
	})
	if got != "rival" {
		t.Errorf("the new parent is %q", got)
	}
}

func TestPrefersTheFirstToClaimAndTakesTheLastResortLast(t *testing.T) {
	s := newScene(t)
	s.Claim("host", 2, false, true, s.now)
	for _, p := range []string{"near", "far"} {
		s.now = s.now.Add(step)
		s.claim(p, 2)
	}
	for _, want := range []string{"near", "far", "host"} {
		s.Forget(s.Current())
		s.moves(want, 0)
	}
}

func TestRefusalsMakeItUrgent(t *testing.T) {
	s := newScene(t)
	s.claim("parent", 2)
	s.Lost("somebody else", s.now)
	if s.Current() != "parent" || s.Refused(s.now.Add(time.Second)) != 0 {
		t.Fatal("a refusal counts that is not the parent's")
	}
	s.Lost("parent", s.now)
	if s.Urgent(s.now) || !s.Hungry(s.now) {
		t.Error("after one refusal it must be hungry, and not yet urgent")
	}
	s.stays(0)
	for range 10 {
		s.moves("parent", lead/4)
		s.Lost("parent", s.now)
	}
	if !s.Urgent(s.now) {
		t.Error("ten refusals do not make it urgent")
	}
	if s.Arrived(2, s.now); s.Urgent(s.now) {
		t.Error("it is still urgent after a block")
	}
}

func TestWhoKeptABlockBackIsAskedLast(t *testing.T) {
	s := newScene(t)
	s.claim("parent", 1000)
	s.stays(interval)
	s.claim("honest", 2)
	s.moves("honest", lead/4)
	s.Arrived(2, s.now)
	s.now = s.now.Add(time.Hour)
	s.claim("newcomer", 3)
	s.Forget("honest")
	s.moves("newcomer", 0)
}

func TestTrickleBuysTimeButNotForever(t *testing.T) {
	patience := func(trickling bool) time.Duration {
		s := newScene(t)
		s.claim("rival", 2)
		got := s.run(lead, func() {
			if trickling {
				s.Busy(s.now)
			}
		})
		if got != "rival" {
			t.Fatalf("trickling %v: the new parent is %q", trickling, got)
		}
		return s.now.Sub(start)
	}
	if silent, trickling := patience(false), patience(true); trickling <= silent {
		t.Errorf("a parent that sends is left after %v, and a silent one after %v", trickling, silent)
	}
}

func TestInvitations(t *testing.T) {
	s := newScene(t)
	s.Claim("behind", 0, true, false, s.now)
	s.stays(interval)
	s.Claim("player", 1, true, false, s.now)
	s.moves("player", 0)
	s.Claim("pest", 1, true, false, s.now)
	s.stays(interval)
}

func TestSilentParentsCostLittle(t *testing.T) {
	s := newScene(t)
	s.Forget("parent")
	s.claim("silent", 2)
	s.moves("silent", 0)
	s.claim("full", 2)
	s.moves("full", 2*time.Second)
	if !s.Urgent(s.now) {
		t.Error("after a parent that sent nothing, the next is asked as if there were time")
	}
	s.Forget("full")
	s.moves("silent", 3*time.Second)
	s.claim("new", 2)
	s.moves("new", 0)
}

func TestAnEmptyInvitationIsTakenOnce(t *testing.T) {
	s := newScene(t)
	s.Claim("liar", 1, true, false, s.now)
	s.moves("liar", 0)
	s.claim("parent", 2)
	s.moves("parent", 2*time.Second)
	s.Arrived(2, s.now)
	s.Claim("liar", 2, true, false, s.now)
	s.stays(time.Minute)
}

package simnet

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// smallDisk moves a site's folder, which must not be in use, to a real file system
// of 1 MiB. It returns a function that fills that until free is called.
func (s *scene) smallDisk(site *stage.Site) (fill func() (free func())) {
	root := s.t.TempDir()
	if err := syscall.Mount("tmpfs", root, "tmpfs", 0, "size=1m"); err != nil {
		s.t.Skipf("a full disk is tested on a small mount, which needs root: %v", err)
	}
	s.t.Cleanup(func() { s.must(syscall.Unmount(root, syscall.MNT_DETACH)) })
	site.Config.Dir = filepath.Join(root, "state")
	return func() func() {
		ballast := filepath.Join(root, "ballast")
		if os.WriteFile(ballast, make([]byte, 1<<20), 0o600) == nil {
			s.t.Fatal("the disk is not full")
		}
		return func() { s.must(os.Remove(ballast)) }
	}
}

func TestFullDiskForAWhileLosesNothing(t *testing.T) {
	for _, role := range []string{"player", "host"} {
		t.Run(role, func(t *testing.T) {
			act(t, node.Settings{}, lossy, func(s *scene) {
				site := s.site("alice")
				victim := map[string]*stage.Site{"player": site, "host": s.Server}[role]
				s.must(s.Server.Stop())
				fill := s.smallDisk(victim)
				s.must(s.StartHost())
				p, err := site.NewPlayer("alice")
				s.must(err)
				viewer := s.site("viewer").Watch(node.Pick{})
				game := s.record(site, p, s.noise(90*time.Second))
				s.at(10 * time.Second)
				free := fill()
				s.at(50 * time.Second)
				if said := victim.Said(); !strings.Contains(said, "is full: free some space") {
					t.Errorf("the %s said: %s", role, said)
				}
				free()
				s.whole(game, viewer)
				s.archived("alice", 1, game)
			})
		})
	}
}

func TestPlayerWithAFullDiskStillDelivers(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site := s.site("alice")
		fill := s.smallDisk(site)
		p, err := site.NewPlayer("alice")
		s.must(err)
		viewer := s.site("viewer").Watch(node.Pick{})
		first := s.record(site, p, s.noise(time.Minute))
		s.at(10 * time.Second)
		fill()
		<-first.Done
		second := s.record(site, p, s.noise(10*time.Second))
		<-second.Done
		s.must(errors.Join(first.Err, second.Err, s.within(time.Minute, p.WaitConfirmed), site.Stop()))
		s.onTime(first, slack, viewer)
		s.archived("alice", 2, second)
	})
}

func TestFullDiskForGoodIsAClearError(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, crowded := s.site("alice"), s.site("crowded")
		fillPlayer, fillViewer := s.smallDisk(site), s.smallDisk(crowded)
		p, err := site.NewPlayer("alice")
		s.must(err)
		viewer, victim := s.site("viewer").Watch(node.Pick{}), crowded.Watch(node.Pick{})
		game := s.record(site, p, s.noise(time.Minute))
		s.at(30 * time.Second)
		fillPlayer()
		site.Cut()
		s.at(delay - lead + 5*time.Second)
		free := fillViewer()

		s.finish(game, victim)
		s.short(game, viewer)
		for _, err := range []error{game.Err, victim.Err} {
			if err == nil || !strings.Contains(err.Error(), "is full: free some space") {
				t.Errorf("got %v, want a full disk", err)
			}
		}
		s.must(crowded.Stop())
		free()
		again := crowded.Watch(node.Pick{Round: 1})
		if s.short(game, again); len(again.Bytes()) != len(viewer.Bytes()) || len(again.Bytes()) < 29_000 {
			t.Errorf("the viewers got %d and %d bytes of the 30,000 before the disk filled", len(again.Bytes()), len(viewer.Bytes()))
		}
	})
}

package recovery

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// smallDisk moves a site's folder, which must not be in use, to a real file system
// of 1 MiB. It returns a function that fills that until free is called.
func (s scene) smallDisk(site *stage.Site) (fill func() (free func())) {
	root := s.T.TempDir()
	if err := syscall.Mount("tmpfs", root, "tmpfs", 0, "size=1m"); err != nil {
		s.T.Skipf("a full disk is tested on a small mount, which needs root: %v", err)
	}
	s.T.Cleanup(func() { s.Must(syscall.Unmount(root, syscall.MNT_DETACH)) })
	site.Config.Dir = filepath.Join(root, "state")
	return func() func() {
		ballast := filepath.Join(root, "ballast")
		if os.WriteFile(ballast, make([]byte, 1<<20), 0o600) == nil {
			s.T.Fatal("the disk is not full")
		}
		return func() { s.Must(os.Remove(ballast)) }
	}
}

func TestFullDiskForAWhileLosesNothing(t *testing.T) {
	for _, role := range []string{"player", "host"} {
		t.Run(role, func(t *testing.T) {
			harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
				site := s.Site("alice")
				victim := map[string]*stage.Site{"player": site, "host": s.Server}[role]
				s.Must(s.Server.Stop())
				fill := s.smallDisk(victim)
				s.Must(s.StartHost())
				p, err := site.NewPlayer("alice")
				s.Must(err)
				viewer := s.Site("viewer").Watch(node.Pick{})
				game := s.Record(site, p, s.Noise(90*time.Second))
				s.At(10 * time.Second)
				free := fill()
				s.At(50 * time.Second)
				if said := victim.Said(); !strings.Contains(said, "is full: free some space") {
					t.Errorf("the %s said: %s", role, said)
				}
				free()
				s.Whole(game, viewer)
				s.Archived("alice", 1, game)
			})
		})
	}
}

func TestPlayerWithAFullDiskStillDelivers(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site := s.Site("alice")
		fill := s.smallDisk(site)
		p, err := site.NewPlayer("alice")
		s.Must(err)
		viewer := s.Site("viewer").Watch(node.Pick{})
		first := s.Record(site, p, s.Noise(time.Minute))
		s.At(10 * time.Second)
		fill()
		<-first.Done
		second := s.Record(site, p, s.Noise(10*time.Second))
		<-second.Done
		s.Must(errors.Join(first.Err, second.Err, s.Within(time.Minute, p.WaitConfirmed), site.Stop()))
		s.OnTime(first, harness.Slack, viewer)
		s.Archived("alice", 2, second)
	})
}

func TestFullDiskForGoodIsAClearError(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, crowded := s.Site("alice"), s.Site("crowded")
		fillPlayer, fillViewer := s.smallDisk(site), s.smallDisk(crowded)
		p, err := site.NewPlayer("alice")
		s.Must(err)
		viewer, victim := s.Site("viewer").Watch(node.Pick{}), crowded.Watch(node.Pick{})
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(30 * time.Second)
		fillPlayer()
		site.Cut()
		s.At(harness.Delay - harness.Lead + 5*time.Second)
		free := fillViewer()

		s.Finish(game, victim)
		s.Short(game, viewer)
		for _, err := range []error{game.Err, victim.Err} {
			if err == nil || !strings.Contains(err.Error(), "is full: free some space") {
				t.Errorf("got %v, want a full disk", err)
			}
		}
		s.Must(crowded.Stop())
		free()
		again := crowded.Watch(node.Pick{Round: 1})
		if s.Short(game, again); len(again.Bytes()) != len(viewer.Bytes()) || len(again.Bytes()) < 29_000 {
			t.Errorf("the viewers got %d and %d bytes of the 30,000 before the disk filled", len(again.Bytes()), len(viewer.Bytes()))
		}
	})
}

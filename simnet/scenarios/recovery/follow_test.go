package recovery

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

var brief = node.Settings{Delay: 10 * time.Second}

// A replayFile is a game's file, with all that it has held. It is open only during a write.
type replayFile struct {
	scene
	path string
	// first is as it was appended, and final with the rewrites.
	first, final []byte
}

func (s scene) create(path string) *replayFile {
	s.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.Must(os.WriteFile(path, nil, 0o600))
	return &replayFile{scene: s, path: path}
}

func (f *replayFile) writeAt(data []byte, at int) {
	file, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	f.Must(err)
	_, err = file.WriteAt(data, int64(at))
	f.Must(errors.Join(err, file.Close()))
}

func (f *replayFile) rename(path string) {
	f.Must(os.Rename(f.path, path))
	f.path = path
}

// play grows the file by a kilobyte a second.
func (f *replayFile) play(seconds int) {
	for range seconds {
		f.grow(1000)
	}
}

func (s scene) newReplay() *replayFile { return s.create(filepath.Join(s.T.TempDir(), "Game 1.slp")) }

// grow appends so many bytes at once, and lets a second pass.
func (f *replayFile) grow(size int) {
	f.append(size)
	time.Sleep(time.Second)
}

func (f *replayFile) append(size int) {
	f.Seeds++
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(f.Seeds)}).Read(data[:min(size, 20_000)]) // the rest compresses
	for i := 20_000; i < size; i++ {
		data[i] = data[i-20_000]
	}
	f.add(data)
}

func (f *replayFile) add(data []byte) {
	f.writeAt(data, len(f.first))
	f.first, f.final = append(f.first, data...), append(f.final, data...)
}

func (f *replayFile) rewrite(at int, data string) {
	f.writeAt([]byte(data), at)
	copy(f.final[at:], data)
}

// A fileCopy is a spectator that applies rewrites.
type fileCopy struct {
	*stage.Watcher
	first, final []byte
	late         bool // an ordinary record came after a rewrite
}

func (s scene) copyOf(pick node.Pick) *fileCopy {
	c, rewritten := &fileCopy{}, false
	s.Seeds++
	c.Watcher = s.Site(fmt.Sprint("copy", s.Seeds)).WatchWith(pick, func(r node.Record) {
		if r.Section == node.Rewrite {
			rewritten = true
			copy(c.final[r.Offset:][:len(r.Data)], r.Data)
		} else {
			c.first, c.final, c.late = append(c.first, r.Data...), append(c.final, r.Data...), rewritten
		}
	})
	return c
}

// mirrored checks that a round grew as the file did and ended as it, and so its archive.
func (s scene) mirrored(round int, f *replayFile) *fileCopy {
	s.T.Helper()
	c := s.copyOf(node.Pick{Round: round})
	if !c.Wait(5*time.Minute) || c.Err != nil {
		s.T.Fatalf("round %d has not ended whole: %v", round, c.Err)
	}
	if c.late || !bytes.Equal(c.first, f.first) || !bytes.Equal(c.final, f.final) {
		s.T.Fatalf("round %d has %d of %d bytes; it grew alike: %v; it ended alike: %v",
			round, len(c.first), len(f.first), bytes.Equal(c.first, f.first) && !c.late, bytes.Equal(c.final, f.final))
	}
	if got, report, err := s.Exported("alice", round); err != nil || !bytes.Equal(got, f.final) || report.SHA256 != fmt.Sprintf("%x", sha256.Sum256(f.final)) {
		s.T.Fatalf("the archive of round %d differs from the finished file: %v", round, err)
	}
	return c
}

func (s scene) hasRounds(want int) {
	s.T.Helper()
	if rounds := s.Host.Status().Matches[0].Rounds; len(rounds) != want {
		s.T.Fatalf("want %d rounds, got %+v", want, rounds)
	}
}

// following follows a path until stop is called, as by Ctrl-C.
func (s scene) following(site *stage.Site, path string, cfg node.FollowConfig) (stop func() error) {
	stopWith := s.followingAs("alice", site, path, cfg)
	return func() error { return stopWith(nil) }
}

func (s scene) followingAs(seat string, site *stage.Site, path string, cfg node.FollowConfig) (stop func(cause error) error) {
	p, err := site.NewPlayer(seat)
	s.Must(err)
	ctx, cancel := context.WithCancelCause(context.Background())
	result := make(chan error, 1)
	go func() { result <- p.Follow(ctx, path, cfg) }()
	time.Sleep(time.Second)
	return func(cause error) error {
		cancel(cause)
		return <-result
	}
}

func TestRewritesArriveAtTheEnd(t *testing.T) {
	for name, idle := range map[string]time.Duration{"Ctrl-C": 0, "idle": 3 * time.Second} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, brief, world.Weather{}, func(s scene) {
				f := s.newReplay()
				stop := s.following(s.Site("alice"), f.path, node.FollowConfig{Idle: idle})
				f.grow(100)
				f.rewrite(11, "once")
				f.grow(3 << 20)
				f.rewrite(11, "more")
				f.grow(5000)
				time.Sleep(1900 * time.Millisecond)
				// The first byte, the journal's, those not yet sealed, and the last.
				if idle == 0 {
					f.append(2 << 20)
					time.Sleep(30 * time.Millisecond)
				}
				for _, at := range []int{0, 4094, 1<<20 - 3, 3 << 20, len(f.first) - 5000, len(f.first) - 5} {
					f.rewrite(at, "final")
				}
				time.Sleep(2 * idle)
				s.Must(stop())
				c := s.mirrored(1, f)
				if p := c.Viewer.Load().Progress(); p.File != "alice/001-Game 1.slp" || p.Bytes != uint64(len(f.first)) {
					t.Errorf("%+v", p)
				}
				viewer, err := c.Spectator.Load().Watch(context.Background(), node.Pick{Round: 1})
				s.Must(err)
				if got, err := io.ReadAll(viewer); err != nil || !bytes.Equal(got, f.first) {
					t.Errorf("a stream is not the bytes as first written: %v", err)
				}
				s.hasRounds(1)
			})
		})
	}
}

func TestRewritesSurviveACrash(t *testing.T) {
	harness.Run(t, brief, harness.Lossy, func(s scene) {
		site, f := s.Site("alice"), s.newReplay()
		stop := s.following(site, f.path, node.FollowConfig{})
		f.grow(50_000)
		f.rewrite(20_000, "before the crash")
		f.grow(50_000)
		time.Sleep(time.Second)
		s.crash(site, seeded())
		_ = stop() // its word does not count
		f.grow(1000)
		f.rewrite(11, "while it was down")
		stop = s.following(site, f.path, node.FollowConfig{})
		f.grow(1000)
		f.rewrite(70_000, "after it")
		s.Must(stop())
		s.mirrored(1, f)
		s.hasRounds(1)
	})
}

// withoutLastBlocks returns a store as it was before its last n blocks were written.
func withoutLastBlocks(store []byte, n int) []byte {
	const header, frame, block = 24, 13, 2
	var starts []int
	for at := header; at < len(store); at += frame + int(binary.LittleEndian.Uint32(store[at+1:])) {
		if store[at] == block {
			starts = append(starts, at)
		}
	}
	store = store[:starts[len(starts)-n]]
	binary.LittleEndian.PutUint64(store[12:], uint64(len(store)))
	binary.LittleEndian.PutUint32(store[20:], crc32.Checksum(store[8:20], crc32.MakeTable(crc32.Castagnoli)))
	return store
}

func TestCrashAmidTheRewrites(t *testing.T) {
	harness.Run(t, brief, world.Weather{}, func(s scene) {
		site, f := s.Site("alice"), s.newReplay()
		stop := s.following(site, f.path, node.FollowConfig{})
		f.grow(9 << 20)
		time.Sleep(12 * time.Second)
		for at := 0; at < 8<<20; at += 1 << 20 {
			f.rewrite(at, strings.Repeat("new", 130_000))
		}
		// The blocks that the crash undoes must not leave the machine. Their numbers are used again.
		s.Keys.Disable()
		mend := site.Cut()
		s.Must(stop())
		s.Must(site.Kill())
		mend()
		s.Edit(s.stores(site)[0], func(store []byte) []byte { return withoutLastBlocks(store, 2) }) // of four
		f.rewrite(5, string(f.first[5:50]))                                                         // one that was sealed is undone
		s.Must(s.following(site, f.path, node.FollowConfig{})())
		s.mirrored(1, f)
		s.hasRounds(1)
	})
}

func TestFinishedFileIsNotRecordedTwice(t *testing.T) {
	harness.Run(t, node.Settings{Delay: time.Minute}, harness.Lossy, func(s scene) {
		site, f := s.Site("alice"), s.newReplay()
		stop := s.following(site, f.path, node.FollowConfig{})
		f.grow(20_000)
		f.rewrite(11, "done")
		s.Must(stop())
		for range 2 { // with its journal, and after that has been removed
			s.Must(site.Stop())
			s.Must(s.following(site, f.path, node.FollowConfig{})())
			s.mirrored(1, f)
			s.Must(site.Stop())
			_, err := site.NewPlayer("alice")
			s.Must(err)
			time.Sleep(10 * time.Second)
		}
		s.hasRounds(1)
	})
}

func TestTruncatedOrReplacedFileIsANewPlay(t *testing.T) {
	for name, anew := range map[string]func(s scene, path string) *replayFile{
		"truncated": func(s scene, path string) *replayFile {
			f := s.create(path)
			time.Sleep(time.Second)
			f.grow(100)
			return f
		},
		"longer by the next look": func(s scene, path string) *replayFile {
			f := s.create(path)
			f.grow(90_000)
			return f
		},
		"as long by the next look": func(s scene, path string) *replayFile {
			f := s.create(path)
			f.grow(60_000)
			return f
		},
		"renamed over": func(s scene, path string) *replayFile {
			f := s.create(path + ".new")
			f.grow(90_000)
			f.rename(path)
			return f
		},
		"deleted": func(s scene, path string) *replayFile {
			s.Must(os.Remove(path))
			time.Sleep(time.Second)
			f := s.create(path)
			f.grow(100)
			return f
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, brief, world.Weather{}, func(s scene) {
				first := s.newReplay()
				stop := s.following(s.Site("alice"), first.path, node.FollowConfig{})
				first.grow(30_000)
				first.rewrite(25_000, "an index")
				first.grow(30_000)
				first.rewrite(11, "size")
				time.Sleep(35 * time.Millisecond) // and the next change falls between two looks
				second := anew(s, first.path)
				second.grow(1000)
				time.Sleep(2 * time.Second)
				s.Must(stop())
				s.mirrored(1, first)
				s.mirrored(2, second)
				s.hasRounds(2)
			})
		})
	}
}

func TestGameWrittenOverTheLastIsNoRewriteOfIt(t *testing.T) {
	harness.Run(t, brief, world.Weather{}, func(s scene) {
		first := s.newReplay()
		stop := s.following(s.Site("alice"), first.path, node.FollowConfig{})
		first.grow(40_000)
		time.Sleep(2 * time.Second)
		for i, w := range stage.Noise(77, 1000, time.Second, 40*time.Second) {
			first.writeAt(w.Data, i*len(w.Data))
			time.Sleep(time.Second)
		}
		s.Must(stop())
		s.mirrored(1, first)
	})
}

func TestFollowFolder(t *testing.T) {
	harness.Run(t, brief, world.Weather{}, func(s scene) {
		dir, site := t.TempDir(), s.Site("alice")
		old := s.create(filepath.Join(dir, "2026-11", "old.slp"))
		old.grow(1000)
		stop := s.following(site, dir, node.FollowConfig{})

		// A game that fills in its header is over, without a newer one.
		filled := s.create(filepath.Join(dir, "2026-12", "a.slp"))
		filled.add([]byte("a header of\x00\x00\x00\x00"))
		filled.grow(10_000)
		time.Sleep(time.Minute) // a pause
		filled.grow(10_000)
		filled.rewrite(11, "size")
		s.mirrored(1, filled)

		// Two at once, through a crash. One gets another name when it is done.
		left, right := s.create(filepath.Join(dir, "left.tmp")), s.create(filepath.Join(dir, "deep", "er", "right.slp"))
		for i := range 10 {
			left.grow(1000)
			if right.grow(1000); i == 4 {
				s.crash(site, seeded())
				_ = stop() // its word does not count
				stop = s.following(site, dir, node.FollowConfig{})
			}
		}
		left.rename(filepath.Join(dir, "left.slp"))
		last := s.create(filepath.Join(dir, "left.tmp"))
		last.play(4)
		s.mirrored(2, right) // a temporary name must first be seen to grow
		s.mirrored(3, left)
		last.rewrite(0, "done")
		s.Must(stop())
		s.mirrored(4, last)
		s.hasRounds(4)
	})
}

func TestManyNewFilesTakeTurns(t *testing.T) {
	harness.Run(t, brief, world.Weather{}, func(s scene) {
		dir := filepath.Join(t.TempDir(), "yet to be made")
		stop := s.following(s.Site("alice"), dir, node.FollowConfig{Idle: 2 * time.Second})
		var want, got []string
		for i := range 20 {
			f := s.create(filepath.Join(dir, fmt.Sprint(i)))
			f.append(100)
			want = append(want, string(f.final))
		}
		time.Sleep(time.Minute)
		s.Must(stop())
		s.hasRounds(len(want))
		for i := range want {
			data, _, err := s.Exported("alice", i+1)
			s.Must(err)
			got = append(got, string(data))
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Error("the rounds are not the files")
		}
	})
}

// rewriting records a keyframe between two other records, and a rewrite of the first.
func (s scene) rewriting(seat string) (*stage.Site, *node.Recorder) {
	site, p := s.Player(seat)
	r, err := p.Record(node.PlayConfig{})
	s.Must(err)
	for _, record := range []node.Record{
		{Data: []byte("head,")}, {Data: []byte("key,"), Keyframe: true}, {Data: []byte(seat[:1]), Section: node.Rewrite}, {Data: []byte("end")},
	} {
		s.Must(r.WriteRecord(record))
	}
	return site, r
}

func (s scene) gets(pick node.Pick, want string, wantErr error) {
	s.T.Helper()
	c := s.copyOf(pick)
	if !c.Wait(5*time.Minute) || string(c.final) != want || !errors.Is(c.Err, wantErr) {
		s.T.Errorf("%+v: got %q, %v; want %q, %v", pick, c.final, c.Err, want, wantErr)
	}
}

func TestRewritesNeedAWholePlayFromItsStart(t *testing.T) {
	harness.Run(t, brief, harness.Lossy, func(s scene) {
		_, r := s.rewriting("alice")
		s.Must(r.Close())
		s.gets(node.Pick{Round: 1}, "aead,key,end", nil)
		s.gets(node.Pick{Round: 1, FromKeyframe: true}, "key,end", nil)

		_, r = s.rewriting("alice")
		if err := r.WriteRecord(node.Record{Data: []byte("beyond"), Section: node.Rewrite, Offset: 10}); !errors.Is(err, node.ErrIncomplete) {
			t.Errorf("a rewrite beyond the end: %v", err)
		}
		s.gets(node.Pick{Round: 2}, "head,key,end", node.ErrIncomplete)
		if got, _, err := s.Exported("alice", 2); string(got) != "head,key,end" || !errors.Is(err, node.ErrIncomplete) {
			t.Errorf("the archive has %q, %v", got, err)
		}
	})
}

func TestEachSeatsArchiveKeepsItsOwnRewrites(t *testing.T) {
	harness.Run(t, node.Settings{Delay: brief.Delay, SameGame: true, Players: []string{"alice", "bob"}}, harness.Lossy, func(s scene) {
		_, alice := s.rewriting("alice")
		_, bob := s.rewriting("bob")
		s.Must(errors.Join(alice.Close(), bob.Close()))
		time.Sleep(2 * time.Minute)
		for seat, want := range map[string]string{"alice": "aead,key,end", "bob": "bead,key,end"} {
			a, err := node.OpenArchive(s.Archive(seat, 1))
			s.Must(err)
			var own strings.Builder
			if s.Must(errors.Join(a.Export(&own), a.Close())); own.String() != want {
				t.Errorf("%s's archive has %q", seat, &own)
			}
		}
	})
}

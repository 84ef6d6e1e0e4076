package autohost

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// maxOrders bounds the games at once.
const maxOrders = 64

// An Order says where one game is. Its password goes only to that server and to a private file.
type Order struct {
	// Server is a HOST:PORT.
	Server   string `json:"server"`
	Name     string `json:"name"`
	Password string `json:"password"`
	Version  string `json:"version"`
}

// A Recorder carries out orders. Its methods are safe for concurrent use.
type Recorder struct {
	game    games.Joiner
	log     *slog.Logger
	path    string
	lock    *flock.Flock
	changed task.Bell

	mu sync.Mutex
	// orders are by server, and always as in the file. The map is replaced, never changed.
	orders map[string]Order
}

// Open takes over the orders that an earlier recorder with a ticket has left in a state folder.
// One folder has one recorder at a time, so that an order cannot reach the wrong match.
func Open(dir string, ticket node.Ticket, game games.Joiner, log *slog.Logger) (*Recorder, error) {
	folder := filepath.Join(dir, "autohost")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	r := &Recorder{
		game: game, log: log, changed: task.NewBell(), orders: map[string]Order{},
		path: filepath.Join(folder, fmt.Sprintf("%x.json", ticket.MatchID())),
		lock: flock.New(filepath.Join(folder, "lock"), flock.SetPermissions(0o600)),
	}
	if free, err := r.lock.TryLock(); err != nil {
		return nil, err
	} else if !free {
		return nil, games.Refuse("another recorder waits for an autohost on %s: give each a folder of its own", dir)
	}
	var orders []Order
	text, err := os.ReadFile(r.path)
	if err == nil && json.Unmarshal(text, &orders) != nil { // its error may quote a password
		err = fmt.Errorf("%s is damaged: remove it, and give the games that are under way again", r.path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Close()
		return nil, err
	}
	for _, o := range orders {
		r.orders[o.Server] = o
	}
	return r, nil
}

// Close lets another recorder have the folder.
func (r *Recorder) Close() { _ = r.lock.Unlock() } // the system does so too

// Add returns once an order is on the disk. Giving one again changes nothing, and a different
// one for the same server replaces it, since a server has one game at a time.
func (r *Recorder) Add(o Order) error {
	if err := r.game.CheckJoin(r.config(o)); err != nil {
		return err
	}
	return r.change(func(orders map[string]Order) error {
		if orders[o.Server] = o; len(orders) > maxOrders {
			return fmt.Errorf("%w: %d games are being recorded: try again later, or use a second recorder", node.ErrUnreachable, maxOrders)
		}
		return nil
	})
}

func (r *Recorder) change(edit func(map[string]Order) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	orders := maps.Clone(r.orders)
	if err := edit(orders); err != nil {
		return err
	}
	text, err := json.Marshal(slices.AppendSeq([]Order{}, maps.Values(orders)))
	if err == nil {
		err = disk.WriteSecret(r.path, text)
	}
	if err == nil {
		r.orders = orders
		r.changed.Ring()
	}
	return err
}

func (r *Recorder) config(o Order) games.CaptureConfig {
	return games.CaptureConfig{
		Join: o.Server, Name: o.Name, Password: o.Password, Version: o.Version, Once: true, Logger: r.log.With("server", o.Server),
	}
}

// Run records each order's game in seat, until ctx ends. Those that are under way then stay for the next recorder.
func (r *Recorder) Run(ctx context.Context, seat games.Seat) {
	var recording sync.WaitGroup
	defer recording.Wait()
	running, ended := map[Order]context.CancelFunc{}, make(chan Order)
	for {
		r.mu.Lock()
		orders := r.orders
		r.mu.Unlock()
		for o, stop := range running {
			if orders[o.Server] != o {
				stop()
			}
		}
		for _, o := range orders {
			if running[o] == nil {
				game, stop := context.WithCancel(ctx)
				running[o] = stop
				recording.Go(func() {
					defer stop()
					r.record(game, o, seat)
					select {
					case ended <- o:
					case <-ctx.Done():
					}
				})
			}
		}
		select {
		case o := <-ended:
			delete(running, o)
		case <-r.changed:
		case <-ctx.Done():
			return
		}
	}
}

func (r *Recorder) record(ctx context.Context, o Order, seat games.Seat) {
	cfg := r.config(o)
	cfg.Logger.Info("joining a game")
	if err := r.game.Capture(ctx, cfg, seat); ctx.Err() != nil {
		return
	} else if err != nil {
		cfg.Logger.Error("the game is not recorded", "err", err)
	}
	done := func(orders map[string]Order) error {
		if orders[o.Server] == o {
			delete(orders, o.Server)
		}
		return nil
	}
	for err := r.change(done); err != nil && task.Sleep(ctx, time.Minute); err = r.change(done) {
		cfg.Logger.Warn("the list of games cannot be saved; still trying", "err", err)
	}
}

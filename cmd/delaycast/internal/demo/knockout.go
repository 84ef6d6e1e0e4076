package demo

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
)

// An evening is one run through a script: it does what an organiser would.
type evening struct {
	*stage
	// suffix sets its matches' names apart from those of earlier ones.
	suffix  string
	matches []*match
	// semisEnded is when the last byte of the semi-finals was written.
	semisEnded time.Time
	fail       context.CancelCauseFunc
	running    sync.WaitGroup
}

func (st *stage) play(ctx context.Context, suffix string) (outcome, error) {
	limit := 2*st.settings.Delay + 4*(st.length+st.finalLength) + 2*time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end in %v", limit.Round(time.Second)))
	defer cancel()
	e := &evening{stage: st, suffix: suffix}
	ctx, e.fail = context.WithCancelCause(ctx)
	defer e.fail(nil)
	if err := e.organise(ctx); err != nil {
		e.fail(err)
	}
	e.running.Wait()
	if err := context.Cause(ctx); err != nil {
		return outcome{}, err
	}
	return e.result(), nil
}

func (e *evening) organise(ctx context.Context) error {
	if len(e.players) == 1 {
		m, err := e.open(ctx, "file", "The file", e.length, e.players...)
		if err == nil {
			e.record(ctx, m)
		}
		return err
	}
	for i, players := range slices.Collect(slices.Chunk(e.players, 2)) {
		if _, err := e.open(ctx, fmt.Sprint("semi-", i+1), fmt.Sprint("Semi-final ", i+1), e.length, players...); err != nil {
			return err
		}
	}
	semis := e.matches
	e.start(ctx, &e.running, "the cut", semis[0].cut)
	e.record(ctx, semis...)
	var finalists []*player
	for _, m := range semis {
		if err := e.settle(ctx, m); err != nil {
			return err
		}
		finalists = append(finalists, m.winner())
		if last, _ := m.seats[0].tape.timeOf(m.seats[0].tape.size); last.After(e.semisEnded) {
			e.semisEnded = last
		}
	}
	final, err := e.open(ctx, "final", "Final", e.finalLength, finalists...)
	if err != nil {
		return err
	}
	e.console.Event("paired", nil, "The organiser enters the scores and opens the final. Spectators are told once the semi-finals have aired.")
	e.record(ctx, final)
	return e.settle(ctx, final)
}

func (e *evening) start(ctx context.Context, group *sync.WaitGroup, name string, work func(context.Context) error) {
	group.Go(func() {
		if err := work(ctx); err != nil {
			e.fail(fmt.Errorf("%s: %w", name, err))
		}
	})
}

// open creates a match, and gives each of its seats some of the spectators who are free.
func (e *evening) open(ctx context.Context, name, title string, length time.Duration, players ...*player) (_ *match, err error) {
	g, settings := e.game(length), node.Settings{Tournament: e.cup.Name(), Title: title}
	m := &match{stage: e.stage, points: g.points}
	for i, p := range players {
		settings.Players, m.seats = append(settings.Players, p.name), append(m.seats, &seat{p, g.outputs[i], newTape()})
	}
	if m.Match, err = e.host.OpenMatch(name+e.suffix, settings); err != nil {
		return nil, err
	}
	for i, spectator := range e.audience {
		isSemi := len(e.matches) < len(e.players)/2
		if !isSemi || i/2 == len(e.matches) {
			m.viewers = append(m.viewers, &viewer{name: spectatorName(i), spectator: spectator, seat: m.seats[i%len(m.seats)], tape: newTape()})
		}
	}
	m.watching.Store(int32(len(m.viewers)))
	for _, v := range m.viewers {
		e.start(ctx, &e.running, v.name, func(ctx context.Context) error {
			defer m.watching.Add(-1)
			return v.watch(ctx, m.Name())
		})
	}
	e.matches = append(e.matches, m)
	e.shown.Store(new(slices.Clone(e.matches)))
	return m, nil
}

// record returns once the host has all of the matches' games.
func (e *evening) record(ctx context.Context, matches ...*match) {
	var playing sync.WaitGroup
	for _, m := range matches {
		for _, s := range m.seats {
			e.start(ctx, &playing, s.name, s.play)
		}
	}
	playing.Wait()
}

// settle enters a match's score and closes it. The evening goes on until a spectator has the score.
func (e *evening) settle(ctx context.Context, m *match) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := m.SetScore(fmt.Sprint(m.points[0], "-", m.points[1])); err != nil {
		return err
	}
	e.start(ctx, &e.running, "the score", func(ctx context.Context) error {
		for {
			changed := m.viewers[0].spectator.Changed()
			if m.aired().Score != "" {
				return nil
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	return e.host.CloseMatch(m.Name())
}

func (m *match) winner() *player {
	if m.points[0] > m.points[1] {
		return m.seats[0].player
	}
	return m.seats[1].player
}

// aired returns what the match's first spectator knows of it.
func (m *match) aired() node.MatchStatus { return m.within(m.viewers[0].spectator.Status()) }

func (m *match) within(status node.Status) node.MatchStatus {
	if i := slices.IndexFunc(status.Matches, func(s node.MatchStatus) bool { return s.Name == m.Name() }); i >= 0 {
		return status.Matches[i]
	}
	return node.MatchStatus{}
}

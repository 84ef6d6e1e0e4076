package rounds

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/samegame"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A Roster is who is in the match, as far as rounds depend on it.
type Roster interface {
	// HeldBack reports whether spectators do not yet know of a seat.
	HeldBack(seat string) bool
	// TakeUp adds to a batch what a newer log says of the seats and of the closing.
	TakeUp(theirs *programme.Programme, b *store.Batch)
}

// Hooks are how the rest of the host hears from the rounds. They run in its goroutine.
type Hooks struct {
	// Stepped follows each step that has been saved.
	Stepped func() error
	// Restored follows the taking up of a newer log, which may have replaced some same-game rounds.
	Restored func(replaced []uint32)
	// MetTwin says that another copy of the host is writing the log.
	MetTwin func()
	// Foretell gives casters a fact before the log has it.
	Foretell func(gossip.Fact)
}

// Rounds are those of one match. All that changes them runs in [Rounds.Run], which so needs no
// lock: other goroutines read the table, or send a request.
type Rounds struct {
	match    *base.Match
	table    *plays.Table
	roster   Roster
	hooks    Hooks
	requests chan func()
	seeds    *seedChecker

	// batch is what has been decided and not yet saved, and draft the log as that will leave it.
	batch  store.Batch
	draft  *programme.Programme
	judge  *samegame.Judge
	joiner *samegame.Joiner
	news   news
	// head is the one whose seats the finished plays have been checked against.
	head *pb.MatchState
	// gapless is, by channel, a number up to which every round is listed and has ended.
	gapless  map[string]uint32
	restored bool          // the host has found that it was
	rivalAt  time.Duration // the uptime from which a running copy's log is taken up again
	checkAt  time.Duration // when to look at the rounds that a restore has brought back, or 0
}

// New returns the rounds of a match whose log has been restored, with those open that are not off the air.
func New(m *base.Match, t *plays.Table, roster Roster, hooks Hooks) *Rounds {
	r := &Rounds{match: m, table: t, roster: roster, hooks: hooks, requests: make(chan func()), seeds: newSeedChecker(m.Walking), gapless: map[string]uint32{}}
	facts, _, _ := m.Net.Log().Changes(0)
	r.draft = programme.Read(facts)
	r.judge = samegame.NewJudge(m, t, spectators{r}, false)
	r.joiner = samegame.NewJoiner(r.judge)
	r.news.restore(m, r.draft)
	r.adoptListed()
	for _, p := range t.Live() {
		if c := p.Copy(); c != nil {
			c.Record("restart", blocks.Set{}, 0)
		}
	}
	t.Saved()
	return r
}

// Run moves the rounds on until ctx ends. It never delays a key's release.
func (r *Rounds) Run(ctx context.Context) {
	for timer := time.NewTimer(0); ctx.Err() == nil; {
		wake := r.match.Wake.Next()
		if r.step() != nil {
			wake = nil // leave a failing disk alone for a while
		}
		for timer.Reset(time.Second); r.serve(ctx.Done(), wake, timer.C); {
		}
	}
}

// serve answers one request, and returns false if one of the channels is ready first.
func (r *Rounds) serve(done, wake <-chan struct{}, timer <-chan time.Time) bool {
	select {
	case request := <-r.requests:
		request()
		return true
	case <-done:
	case <-wake:
	case <-timer:
	}
	return false
}

// serveWhile answers requests while slow work runs, which must touch nothing that they change.
func (r *Rounds) serveWhile(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for r.serve(done, nil, nil) {
	}
}

// do has Run call f, and waits for that. It returns false if the match is stopping.
func (r *Rounds) do(f func()) bool {
	done := make(chan struct{})
	select {
	case r.requests <- func() { defer close(done); f() }:
		<-done
		return true
	case <-r.match.Tasks.Context().Done():
		return false
	}
}

// step takes every step that is due. Archives come between two commits, so that none is named
// after a number that a crash could take back.
func (r *Rounds) step() error {
	if err := r.takeUpBranch(); err != nil {
		return err
	}
	r.number()
	r.tellVoids()
	r.listLost()
	r.sharePauses()
	r.withdraw()
	due, failed := r.list()
	ending, err := r.judgeGames()
	if failed = cmp.Or(failed, err); len(due)+len(ending) > 0 {
		if err := r.commit(); err != nil {
			return err
		}
		failed = cmp.Or(r.finishInTurn(due, ending), failed)
	}
	r.checkTakenUp()
	r.rotateIdle()
	err = r.commit()
	if failed != nil {
		return r.match.Writer.Report(failed)
	}
	r.table.Prune()
	return cmp.Or(err, r.hooks.Stepped())
}

func (r *Rounds) commit() error {
	r.news.announce(r.match, r.draft, &r.batch)
	r.table.Write(&r.batch)
	err := r.match.Writer.Commit(&r.batch)
	if err == nil {
		r.table.Saved()
	}
	return err
}

// publish has the next commit list a round or a play.
func (r *Rounds) publish(fact *pb.RoundFact, produced time.Time) {
	f := programme.RoundFact(fact)
	if r.draft.IsVoid(fact.Seat, int(fact.Number)) {
		f = programme.VoidRoundFact(fact)
	}
	f.Produced = produced
	r.batch.Publish(f)
	r.draft.Apply([]gossip.Fact{f})
	r.match.Wake.Raise()
}

// Close saves what is left and puts every play away. Run has returned, and no other judge has a play.
func (r *Rounds) Close() error {
	r.table.Write(&r.batch)
	_ = r.match.Writer.Commit(&r.batch) // nobody has been told what it holds
	errs := []error{r.judge.Close()}
	for _, p := range r.table.Live() {
		errs = append(errs, r.table.PutAway(p))
	}
	return errors.Join(errs...)
}

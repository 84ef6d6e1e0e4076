package view

import (
	"cmp"
	"math"
	"time"

	"github.com/delaycast/delaycast/node/internal/fault"
)

// Live is the position after all others.
const Live time.Duration = math.MaxInt64

// The bounds of a speed that is not 0.
const (
	MinSpeed = 0.01
	MaxSpeed = 1000
)

func checkSeek(position time.Duration, speed float64) error {
	if position < 0 {
		return fault.Invalid("there is no position %v: a round starts at 0", position)
	}
	if inRange := speed >= MinSpeed && speed <= MaxSpeed; !inRange && speed != 0 {
		return fault.Invalid("there is no speed of %v: choose from %v to %v, where 1 is the game's pace", speed, MinSpeed, MaxSpeed)
	}
	return nil
}

// A pace plays the past from a position on. It only ever holds records back.
type pace struct {
	from  time.Duration
	speed float64 // 0 holds nothing back
	// atFirst says that from is wherever reading starts.
	atFirst bool
	// began is the uptime at which from was played, once it is running.
	began   time.Duration
	running bool
}

// wait returns how long it is until a time of the round is due.
func (p *pace) wait(at, now time.Duration) time.Duration {
	if p.speed == 0 || at < p.from {
		return 0
	}
	if !p.running {
		if p.began, p.running = now, true; p.atFirst {
			p.from = at
		}
	}
	return p.began + time.Duration(float64(at-p.from)/p.speed) - now
}

// Seek moves to a position, and plays the past from there at a speed.
func (v *Viewer) Seek(position time.Duration, speed float64) error {
	if err := cmp.Or(checkSeek(position, speed), v.round.stopped()); err != nil {
		return err
	}
	if position != Live {
		position = position.Round(time.Millisecond) // as a record's time is
	}
	defer v.changed.Raise()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.pace = pace{from: position, speed: speed}
	if v.scout != nil {
		v.scout.cancel()
		v.scout = nil
	}
	switch back := position < v.at.recordAt; {
	case back || !v.read || v.pass.jumps:
		v.turnTo(v.newPass(position))
	case v.round.match.Terms.SameGame || v.at.finished:
		v.at.position = min(v.at.position, position)
	default:
		v.at.position, v.scout = min(v.at.position, position), v.newPass(position)
		v.run(v.scout)
	}
	return nil
}

// turnTo leaves the present pass for another. The viewer's lock is held.
func (v *Viewer) turnTo(p *pass) {
	v.pass.cancel()
	v.pass, p.jumps = p, v.read
	v.at.position, v.at.finished = 0, false
	v.run(p)
}

// settle reports whether a pass that would start at a block is to go on. A scout is not, if
// the present pass gets there as soon.
func (v *Viewer) settle(p *pass, first uint64) bool {
	defer v.changed.Raise()
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.scout == p {
		if v.scout = nil; first > v.pass.block+1 {
			v.turnTo(p)
		} else {
			p.cancel()
		}
	}
	return v.pass == p
}

package upload

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/meter"
)

// sendAt keeps bytes under way for some time, of which a packet arrives as often as a rate allows.
func sendAt(u *uplink, rate float64, d time.Duration, from time.Time) (now time.Time) {
	u.send(nil, packet, from)
	for now = from; now.Sub(from) < d; {
		now = now.Add(meter.Takes(packet, rate))
		u.send(nil, packet, now)
		u.deliver(nil, packet, now)
	}
	u.drop(nil, now)
	return now
}

func TestAnUplinkIsFoundAndFollowed(t *testing.T) {
	u, now := new(newUplink(0)), time.Unix(1000, 0)
	for _, rate := range []float64{8e3, 600e3, 30e3} {
		now = sendAt(u, rate, 30*time.Second, now)
		if found := u.rate(now); found < 0.9*rate || found > 1.1*rate {
			t.Errorf("of %v B/s it finds %v", rate, found)
		}
	}
	if later := u.rate(now.Add(time.Hour)); later < 2*30e3 || later > 1.1*mostDoubt*30e3 {
		t.Errorf("after an hour at rest it believes in %v", later)
	}
}

func TestAnUplinkTakesOnWhatEndsSoon(t *testing.T) {
	u := new(newUplink(0))
	now, first := sendAt(u, 30e3, 10*time.Second, time.Unix(1000, 0)), &Flow{}
	if u.take(first, 90e3, time.Second, false, now) == 0 || u.take(first, 30e3, 5*time.Second, false, now) != 0 {
		t.Fatal("it goes by something other than the time that a load needs")
	}
	if full := u.full(now); full < 500*time.Millisecond || full > time.Second {
		t.Errorf("with a second of work it is full for %v", full)
	}
	if full := u.full(now.Add(5 * time.Second)); full != 0 {
		t.Errorf("a peer that does not read keeps it full for %v more", full)
	}
}

func TestALastResortThatSeemsThinStillSendsOneLoadAtATime(t *testing.T) {
	u := new(newUplink(0))
	now := sendAt(u, 1000, 10*time.Second, time.Unix(1000, 0))
	if u.take(&Flow{}, 30e3, time.Second, true, now) != 0 || u.take(&Flow{}, 30e3, time.Second, true, now) == 0 {
		t.Error("it should take the first, and not the second")
	}
}

func TestAReceiptThatIsHeldBackSpoilsNothing(t *testing.T) {
	u, now := new(newUplink(0)), time.Unix(1000, 0)
	u.send(&Flow{}, 1, now)
	for range 100 {
		now = sendAt(u, 500e3, 200*time.Millisecond, now).Add(time.Second)
	}
	if found := u.rate(now); found < 450e3 {
		t.Errorf("it finds %v", found)
	}
}

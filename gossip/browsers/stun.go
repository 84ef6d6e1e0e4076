package browsers

import (
	"net"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pion/stun/v3"
	"golang.org/x/time/rate"
)

// mirrorRate bounds the answers of one socket in a second. None has over 44 bytes, so that
// is all that a forged sender can aim at somebody.
const mirrorRate = 500

// Each link between pages asks from a port of its own. Chromium asks again every 10 s for as long as
// the link lasts, which would cost a server more with each page, and stops after 40 s without an answer.
const (
	answerFor   = 8 * time.Second
	forgetAfter = time.Minute
	maxAskers   = 8192
)

// A mirror is a socket that tells pages the address from which they are seen, as a STUN server
// does, so that they can reach each other across NATs without a third party's.
type mirror struct {
	net.PacketConn
	answers    *rate.Limiter
	firstAsked *lru.Cache[netip.AddrPort, time.Time]
}

func newMirror(socket net.PacketConn) mirror {
	firstAsked, _ := lru.New[netip.AddrPort, time.Time](maxAskers) // it refuses only a size below one
	return mirror{socket, rate.NewLimiter(mirrorRate, mirrorRate), firstAsked}
}

// owes reports whether a question gets an answer.
func (m mirror) owes(asker netip.AddrPort) bool {
	first, known := m.firstAsked.Get(asker)
	if known && time.Since(first) < forgetAfter {
		return time.Since(first) < answerFor && m.answers.Allow()
	}
	if !m.answers.Allow() {
		return false
	}
	m.firstAsked.Add(asker, time.Now())
	return true
}

// ReadFrom passes on all but the questions. WebRTC's own checks are STUN too, and have a user name.
func (m mirror) ReadFrom(p []byte) (int, net.Addr, error) {
	for {
		n, from, err := m.PacketConn.ReadFrom(p)
		seen, isUDP := from.(*net.UDPAddr)
		question := &stun.Message{Raw: p[:n]}
		if err != nil || !isUDP || !stun.IsMessage(question.Raw) || question.Decode() != nil ||
			question.Type != stun.BindingRequest || question.Contains(stun.AttrUsername) {
			return n, from, err
		}
		answer, err := stun.Build(question, stun.BindingSuccess, &stun.XORMappedAddress{IP: seen.IP, Port: seen.Port})
		if err == nil && m.owes(seen.AddrPort()) {
			_, _ = m.WriteTo(answer.Raw, from) // the page asks again
		}
	}
}

package browsers

import (
	"net"

	"github.com/pion/stun/v3"
	"golang.org/x/time/rate"
)

// mirrorRate bounds the answers of one socket in a second. None has over 44 bytes, so that
// is all that a forged sender can aim at somebody.
const mirrorRate = 500

// A mirror is a socket that tells pages the address from which they are seen, as a STUN server
// does, so that they can reach each other across NATs without a third party's.
type mirror struct {
	net.PacketConn
	answers *rate.Limiter
}

func newMirror(socket net.PacketConn) mirror {
	return mirror{socket, rate.NewLimiter(mirrorRate, mirrorRate)}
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
		if err == nil && m.answers.Allow() {
			_, _ = m.WriteTo(answer.Raw, from) // the page asks again
		}
	}
}

package host

import (
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/quic-go/quic-go"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// quic-go reads its switch by name, so an upgrade could drop it without a word.
func TestAHostsConnectionsTakeNoLargeBuffers(t *testing.T) {
	t.Setenv("GOGC", "100")
	t.Setenv(noOffload, "")
	prepareMemory()

	key, _, err := crypto.GenerateEd25519Key(nil)
	must(t, err)
	identity, err := p2ptls.NewIdentity(key)
	must(t, err)
	server, _ := identity.ConfigForPeer("")
	client, _ := identity.ConfigForPeer("")
	listener, err := quic.ListenAddr("127.0.0.1:0", server, nil)
	must(t, err)
	defer func() { must(t, listener.Close()) }()
	conn, err := quic.DialAddr(t.Context(), listener.Addr().String(), client, nil)
	must(t, err)
	if conn.ConnectionState().GSO {
		t.Error("the connection hands Linux its packets in bulk")
	}
	must(t, conn.CloseWithError(0, ""))
}

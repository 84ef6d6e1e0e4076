package chat

import (
	"bytes"
	"testing"

	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestVectors(t *testing.T) {
	var vectors struct{ Chat []testkit.Vector }
	if testkit.ReadVectors(t, "../../..", &vectors); len(vectors.Chat) == 0 {
		t.Fatal("there are no vectors")
	}
	for _, v := range vectors.Chat {
		var m chatpb.Said
		_, err := Saying.Open(v.Bytes, [16]byte(bytes.Repeat([]byte{6}, 16)), &m)
		if err == nil {
			err = Check(&m)
		}
		if v.Passes(t, err) && (m.From != "ben" || m.Text != "gg" || m.UnixMs != 1700000000000) {
			t.Errorf("%s: got %v, %v", v.Name, &m, err)
		}
	}
}

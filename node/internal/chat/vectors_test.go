package chat

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"

	"github.com/delaycast/delaycast/node/internal/chatpb"
)

func TestVectors(t *testing.T) {
	var vectors struct {
		Chat []struct {
			Name, Bytes string
			Valid       bool
		}
	}
	file, err := os.ReadFile("../../../docs/vectors.json")
	if err != nil || json.Unmarshal(file, &vectors) != nil || len(vectors.Chat) == 0 {
		t.Fatalf("there are no vectors: %v", err)
	}
	for _, v := range vectors.Chat {
		var m chatpb.Said
		signed, err := hex.DecodeString(v.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = Saying.Open(signed, [16]byte(bytes.Repeat([]byte{6}, 16)), &m); err == nil {
			err = Check(&m)
		}
		if (err == nil) != v.Valid || v.Valid && (m.From != "ben" || m.Text != "gg" || m.UnixMs != 1700000000000) {
			t.Errorf("%s: got %v, %v", v.Name, &m, err)
		}
	}
}

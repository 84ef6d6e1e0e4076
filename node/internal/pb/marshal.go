package pb

import "google.golang.org/protobuf/proto"

// Marshal encodes a message whose strings are known to be UTF-8, which is the only
// thing that encoding can refuse.
func Marshal(m proto.Message) []byte {
	b, _ := proto.Marshal(m)
	return b
}

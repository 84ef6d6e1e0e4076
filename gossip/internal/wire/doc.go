// Package wire cuts a stream into frames. A frame is a varint, which is twice the
// payload's length plus one if the payload is a refusal, and then the payload.
// It does not know what a payload means.
package wire

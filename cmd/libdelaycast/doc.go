// Libdelaycast is delaycast as a shared C library, which delaycast.h describes.
// It needs cgo:
//
//	go build -buildmode=c-shared -o libdelaycast.so ./cmd/libdelaycast
//
// It converts between C's types and package nowait's, and must not know the protocol.
package main

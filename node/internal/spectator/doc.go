// Package spectator receives a match and passes it on. It holds no key before its time.
package spectator

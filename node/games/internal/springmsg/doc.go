// Package springmsg knows the messages of the Spring engine, which of them spectators may
// see, and how those are laid out in records. It must not know of sockets or files.
package springmsg

// Package host is the command that runs a host. It must not change a match but through the host's
// routes, as every other command does.
package host

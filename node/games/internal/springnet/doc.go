// Package springnet is the transport of the Spring engine: a reliable stream of bytes in
// each direction, carried in numbered chunks over UDP. It must not know what the bytes
// mean.
package springnet

// Package bound keeps the visitors of a server from using up its machine. It must not know
// what they ask for.
package bound

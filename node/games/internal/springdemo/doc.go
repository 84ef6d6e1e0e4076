// Package springdemo reads and writes the demo files (.sdfz) of the Spring engine. It must
// not know of the network.
package springdemo

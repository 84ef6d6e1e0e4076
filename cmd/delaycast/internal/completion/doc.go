// Package completion tells a shell what to offer for each flag and argument. It reads the commands'
// help and the state folder, and must not touch the network.
package completion

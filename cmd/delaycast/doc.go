// Delaycast lets any number of people watch a game a fixed time behind its players,
// with no broadcast server. Run "delaycast help" for its commands, or
// "delaycast demo" to see a small tournament on one machine.
//
// This package only assembles the commands, each from its package in internal. They read
// flags and print, and must not know the protocol.
package main

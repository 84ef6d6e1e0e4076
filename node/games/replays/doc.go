// Package replays lists the games, tells their files apart, finds a host's archives, and turns
// one into the file that its game plays. It must not know where that file goes.
package replays

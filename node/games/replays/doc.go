// Package replays lists the games, tells their files apart, and turns an archive into the file that
// its game plays. It must not know where that file goes.
package replays

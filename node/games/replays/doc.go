// Package replays turns an archive into the file that its game plays, and knows which game has
// which bridge. It must not know where that file goes.
package replays

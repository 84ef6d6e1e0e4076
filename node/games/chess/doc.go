// Package chess follows the PGN files that the software of electronic boards saves anew at every move,
// and gives spectators one whole version after another. It must not know the rules of chess, or
// how records travel.
package chess

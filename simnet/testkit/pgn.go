package testkit

import (
	"fmt"
	"math/rand/v2"
)

// PGN returns a board of a round after some half-moves, as boards' software writes it. The moves
// look like chess and pack like it, and obey no rule.
func PGN(round, board, plies int, result string) string {
	text := fmt.Appendf(nil, "[Event \"Open\"]\n[Round \"%d.%d\"]\n[White \"White %[1]d-%[2]d\"]\n[Black \"Black %[1]d-%[2]d\"]\n[Result %q]\n[PlyCount \"%d\"]\n\n",
		round, board, result, plies)
	random := rand.New(rand.NewPCG(uint64(round), uint64(board)))
	for n := range plies {
		if n%2 == 0 {
			text = fmt.Appendf(text, "%d. ", n/2+1)
		}
		text = fmt.Appendf(text, "%c%c%d {[%%clk 01:%02d:%02d]}%c", "NBRQK"[random.IntN(5)], 'a'+random.IntN(8), 1+random.IntN(8),
			59-n%60, random.IntN(60), "  \n"[n%3])
	}
	return string(text) + result + "\n\n"
}

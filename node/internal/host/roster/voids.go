package roster

import "github.com/delaycast/delaycast/node/internal/pb"

// toldVoids of a seat's plays are named to its recorder.
const toldVoids = 16

// TellVoids names a seat's void plays in a match to its recorder, which may have no other line.
func TellVoids(match *pb.MatchState, seat string, told *pb.HostPresence) {
	for _, v := range match.Voids {
		for _, p := range v.Plays {
			if p.Seat == seat {
				told.Void = append(told.Void[max(len(told.Void)+1-toldVoids, 0):], p.Id[:8])
			}
		}
	}
}

package slippi

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
)

// Places in a gameStart event. Older versions end sooner.
const (
	teamsAt = 0x0D
	stageAt = 0x13
	// Each of the ports has a character, a type of player and, at teamAt, a team.
	portsAt, portSize, ports = 0x65, 0x24, 4
	teamAt                   = 9
	emptyPort                = 3
	seedAt                   = 0x13D
	// An online game has a session's id, its number in that, and that of a tiebreak.
	sessionAt, sessionEnd = 0x2BE, 0x2F9
)

// characters and stages are by their ids.
var (
	characters = []string{
		"Captain Falcon", "Donkey Kong", "Fox", "Mr. Game & Watch", "Kirby", "Bowser", "Link", "Luigi", "Mario", "Marth",
		"Mewtwo", "Ness", "Peach", "Pikachu", "Ice Climbers", "Jigglypuff", "Samus", "Yoshi", "Zelda", "Sheik", "Falco",
		"Young Link", "Dr. Mario", "Roy", "Pichu", "Ganondorf",
	}
	stages = []string{
		2: "Fountain of Dreams", "Pokémon Stadium", "Princess Peach's Castle", "Kongo Jungle", "Brinstar", "Corneria",
		"Yoshi's Story", "Onett", "Mute City", "Rainbow Cruise", "Jungle Japes", "Great Bay", "Hyrule Temple",
		"Brinstar Depths", "Yoshi's Island", "Green Greens", "Fourside", "Mushroom Kingdom I", "Mushroom Kingdom II",
		22: "Venom", "Poké Floats", "Big Blue", "Icicle Mountain", "Icetop", "Flat Zone", "Dream Land N64",
		"Yoshi's Island N64", "Kongo Jungle N64", "Battlefield", "Final Destination",
	}
)

// describe returns a game's id and details. The id leaves out what each player may set for itself, such as rumble.
func describe(table, event []byte) (id []byte, details map[string]string) {
	start := make([]byte, sessionEnd)
	copy(start, event)
	sum := sha256.New()
	for _, shared := range [][]byte{table, start[stageAt:][:2], start[seedAt:][:4], start[sessionAt:]} {
		sum.Write(shared)
	}
	var sides []string
	sideOf := map[byte]int{}
	for i := range ports {
		port := start[portsAt+i*portSize:]
		if port[1] == emptyPort {
			continue
		}
		sum.Write([]byte{byte(i), port[0]})
		name := nameOf(characters, int(port[0]), "character")
		if side, known := sideOf[port[teamAt]]; known && start[teamsAt] != 0 {
			sides[side] += " and " + name
		} else {
			sideOf[port[teamAt]], sides = len(sides), append(sides, name)
		}
	}
	return sum.Sum(nil)[:16], map[string]string{
		"stage": nameOf(stages, int(binary.BigEndian.Uint16(start[stageAt:])), "stage"), "characters": strings.Join(sides, " vs "),
	}
}

func nameOf(names []string, id int, kind string) string {
	if id < len(names) && names[id] != "" {
		return names[id]
	}
	return fmt.Sprint(kind, " ", id)
}

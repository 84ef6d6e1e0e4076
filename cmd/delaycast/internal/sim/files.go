package sim

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/simnet"
)

// maxSavedResults is far more than any set of runs prints.
const maxSavedResults = 1 << 20

func readReplay(path string) (*games.Replay, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cli.Usage("cannot read %s: %w; name a replay, or give --rate", path, disk.Cause(err))
	}
	defer func() { _ = file.Close() }()
	replay, err := replays.Read(file)
	switch {
	case errors.Is(err, replays.ErrUnknownFormat):
		return nil, cli.Usage("in %s, %w; leave --replay out, and give the game's compressed bytes a second with --rate", path, err)
	case err != nil:
		return nil, cli.Usage("cannot read %s: %w; name another replay, or give --rate", path, disk.Cause(err))
	}
	return replay, nil
}

// checkChartPath insists on the name's ending, which also keeps a slip from
// overwriting a replay or saved results.
func checkChartPath(path string) error {
	if !strings.EqualFold(filepath.Ext(path), ".svg") {
		return cli.Usage("the chart is SVG, and %s is not named so: give --chart a file that ends in .svg", path)
	}
	if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
		return cli.Usage("there is no folder %s: give --chart a file in one that exists", filepath.Dir(path))
	}
	return nil
}

func eachSavedResult(paths []string, show func(simnet.Result) error) error {
	var all []simnet.Result
	for _, path := range paths {
		results, err := readResults(path)
		if err != nil {
			return err
		}
		all = append(all, results...)
	}
	for _, r := range all {
		if err := show(r); err != nil {
			return err
		}
	}
	return nil
}

// readResults reads what one or more runs with --json have printed.
func readResults(path string) (results []simnet.Result, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cli.Usage("cannot read %s: %w; name a file that sim --json has printed", path, disk.Cause(err))
	}
	defer func() { _ = file.Close() }()
	for decoder := json.NewDecoder(io.LimitReader(file, maxSavedResults)); ; {
		var r simnet.Result
		err := decoder.Decode(&r)
		if err == io.EOF && len(results) > 0 {
			return results, nil
		}
		if err != nil || r.Spectators < 1 || len(measured(r)) == 0 {
			return nil, cli.Usage("%s does not hold results alone: name a file that sim --json has printed", path)
		}
		results = append(results, r)
	}
}

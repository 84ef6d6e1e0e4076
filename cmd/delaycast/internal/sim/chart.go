package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/simnet"
)

// The chart has no background, and a page does not tell an image its theme. So
// every colour is a middle one, which stands out from white and from near black.
const (
	chartInk = "#737b85"

	chartWidth, chartHeight = 900, 440
	plotTop, plotBottom     = 100, 370
	plotWidth               = 280
)

// chartPens has a pen for each of systems. Lines differ in more than colour.
func chartPens() []struct{ colour, dashes string } {
	return []struct{ colour, dashes string }{
		{"#2f81f7", "none"}, {"#d1650f", "8 4"}, {"#a35ee0", "12 3 2 3"}, {"#d9488f", "4 3"}, {"#1a9468", "2 4"},
	}
}

// A logAxis puts values from low to high between two coordinates.
type logAxis struct{ low, high, from, to float64 }

func (a logAxis) place(v float64) float64 {
	return a.from + (a.to-a.from)*math.Log(v/a.low)/math.Log(a.high/a.low)
}

type chartPoint struct{ spectators, bits float64 }

type chart struct{ strings.Builder }

func (c *chart) add(format string, args ...any) { _, _ = fmt.Fprintf(c, format+"\n", args...) }

func (c *chart) text(x, y float64, attributes, text string) {
	c.add(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, text)
}

// drawChart draws cost against audience as SVG.
func drawChart(results []simnet.Result) string {
	results = slices.SortedStableFunc(slices.Values(results), func(a, b simnet.Result) int { return cmp.Compare(a.Spectators, b.Spectators) })
	game := bitRate(float64(results[0].Payload))
	if slices.ContainsFunc(results, func(r simnet.Result) bool { return bitRate(float64(r.Payload)) != game }) {
		game = "differing rates"
	}
	var c chart
	c.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, sans-serif" font-size="13" fill="%s">`, chartWidth, chartHeight, chartInk)
	c.add(`<title>Simulated cost against audience: the host's upload and a spectator's download</title>`)
	c.text(10, 24, `font-size="16" font-weight="bold"`, "Cost against audience")
	c.text(10, 44, "", "Simulated. Traffic on the wire, for a game of "+game+" compressed. Both axes are logarithmic.")
	c.panel(85, "The host's upload", results, func(c *simnet.Cost) int { return c.HostUpload })
	c.panel(85+chartWidth/2, "A spectator's download", results, func(c *simnet.Cost) int { return c.Download })
	left := 10.0
	for i, pen := range chartPens() {
		if slices.ContainsFunc(results, func(r simnet.Result) bool { return systems(r)[i].cost != nil }) {
			c.add(`<path d="M%.0f 426h32" stroke="%s" stroke-dasharray="%s" stroke-width="2.5"/>`, left, pen.colour, pen.dashes)
			c.text(left+40, 430, `font-weight="bold" fill="`+pen.colour+`"`, systems(results[0])[i].name)
			left += 150
		}
	}
	c.add(`</svg>`)
	return c.String()
}

func (c *chart) panel(left float64, title string, results []simnet.Result, cost func(*simnet.Cost) int) {
	lines := make([][]chartPoint, len(chartPens()))
	low, high := math.Inf(1), 0.0
	for _, r := range results {
		for i, s := range systems(r) {
			if s.cost != nil {
				bits := max(8*float64(cost(s.cost)), 100) // a log axis has no zero
				lines[i], low, high = append(lines[i], chartPoint{float64(r.Spectators), bits}), min(low, bits), max(high, bits)
			}
		}
	}
	x := logAxis{float64(results[0].Spectators) / 1.25, float64(results[len(results)-1].Spectators) * 1.25, left, left + plotWidth}
	y := logAxis{math.Pow(10, math.Floor(math.Log10(low))), math.Pow(10, math.Floor(math.Log10(high))+1), plotBottom, plotTop}
	c.text(left, plotTop-18, `font-size="14" font-weight="bold"`, title)
	c.axes(x, y, results)

	type label struct {
		y            float64
		colour, text string
	}
	var labels []label
	for i, pen := range chartPens() {
		var path []string
		for _, p := range lines[i] {
			path = append(path, fmt.Sprintf("%.1f,%.1f", x.place(p.spectators), y.place(p.bits)))
			c.add(`<circle cx="%.1f" cy="%.1f" r="3.5" fill="%s"/>`, x.place(p.spectators), y.place(p.bits), pen.colour)
		}
		if len(path) == 0 {
			continue
		}
		c.add(`<polyline points="%s" fill="none" stroke="%s" stroke-dasharray="%s" stroke-width="2.5"/>`, strings.Join(path, " "), pen.colour, pen.dashes)
		// A figure in the margin would mislead for a line that stops short of it.
		if last := lines[i][len(path)-1]; int(last.spectators) == results[len(results)-1].Spectators {
			labels = append(labels, label{y.place(last.bits), pen.colour, bitRate(last.bits / 8)})
		}
	}
	slices.SortFunc(labels, func(a, b label) int { return cmp.Compare(a.y, b.y) })
	clearOf := 0.0
	for _, l := range labels {
		clearOf = max(l.y, clearOf+15)
		c.text(x.to+2, clearOf+4, `font-size="12" font-weight="bold" fill="`+l.colour+`"`, l.text)
	}
}

// axes marks each power of ten up the side, and the audiences along the foot.
func (c *chart) axes(x, y logAxis, results []simnet.Result) {
	for bits := y.low; bits < 2*y.high; bits *= 10 {
		c.add(`<path d="M%.0f %.1fH%.0f" stroke="%s" stroke-opacity=".35"/>`, x.from, y.place(bits), x.to, chartInk)
		c.text(x.from-8, y.place(bits)+4, `text-anchor="end" font-size="12"`, bitRate(bits/8))
	}
	marked := 0.0
	for _, r := range results {
		if at := x.place(float64(r.Spectators)); at > marked+32 {
			c.add(`<path d="M%.1f %dv5" stroke="%s"/>`, at, plotBottom, chartInk)
			c.text(at, plotBottom+19, `text-anchor="middle" font-size="12"`, fmt.Sprint(r.Spectators))
			marked = at
		}
	}
	c.text((x.from+x.to)/2, plotBottom+36, `text-anchor="middle"`, "spectators")
}

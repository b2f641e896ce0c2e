//go:build unix

package main

import (
	"fmt"
	"html"
	"math"
)

// The chart's measures, in pixels. Its axis is logarithmic, and bars start from a tie.
const (
	chartWidth, rowHeight, chartTop = 880, 22, 48
	labelsEnd, tieAt, perTenfold    = 310, 450, 180
	minRatio, maxRatio              = 0.2, 100
)

// chart draws each ratio as a bar, in SVG.
func chart(lines []headline) []byte {
	x := func(ratio float64) float64 {
		return tieAt + perTenfold*math.Log10(min(max(ratio, minRatio), maxRatio))
	}
	bottom := chartTop + len(lines)*rowHeight

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%d" y="18" font-weight="bold">Times faster than the best peer</text>
`, chartWidth, bottom+10, tieAt)
	for _, tick := range []float64{0.5, 1, 2, 5, 10, 20, 50, 100} {
		svg = fmt.Appendf(svg, `<path d="M%.0f %dV%d" stroke="#d8dee4"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%gx</text>`+"\n",
			x(tick), chartTop-4, bottom, chartTop-9, tick)
	}
	for i, line := range lines {
		ratio := line.ratio
		top, colour := chartTop+i*rowHeight, "#2a78b8"
		if ratio < 1 {
			colour = "#d1742f"
		}
		left, right := min(x(ratio), tieAt), max(x(ratio), tieAt)
		label := html.EscapeString(line.job)
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelsEnd, top+15, label)
		svg = fmt.Appendf(svg, `<rect x="%.0f" y="%d" width="%.0f" height="%d" fill="%s"/>`, left, top+2, right-left, rowHeight-5, colour)
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%s</text>`+"\n", right+5, top+15, line.ratioText)
	}
	return append(svg, "</svg>\n"...)
}

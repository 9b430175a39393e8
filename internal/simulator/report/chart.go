package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/simulator/metrics"
)

// The area in which a chart plots, which page.html surrounds with its labels.
const plotWidth, plotHeight = 900, 180

// chart is series over time. Lines and Bands hold the points of SVG shapes.
type chart struct {
	Lines, Bands []string
	// Rest is the band of everyone else.
	Rest string
	X, Y []tick
}

type tick struct {
	At    float64
	Label string
}

func newChart(period metrics.Period, top float64, label func(float64) string) chart {
	var c chart
	layout := "2006-01-02"
	switch span := time.Duration(period.End-period.Begin) * time.Millisecond; {
	case span < time.Hour:
		layout = "15:04:05"
	case span < 14*24*time.Hour:
		layout = "Jan 2 15:04"
	}
	for i := range int64(5) {
		c.X = append(c.X, tick{float64(i) * plotWidth / 4, moment(period.Begin+i*(period.End-period.Begin)/4, layout)})
		c.Y = append(c.Y, tick{float64(4-i) * plotHeight / 4, label(float64(i) * top / 4)})
	}
	return c
}

// moment words an instant in UTC, or as an offset if the log counts from its own start.
func moment(ms int64, layout string) string {
	if t := time.UnixMilli(ms).UTC(); t.Year() >= 1980 {
		return t.Format(layout)
	}
	return Seconds(float64(ms) / 1000)
}

func countChart(period metrics.Period, series [][]float64) chart {
	top := 4 * roundUp(slices.Max(slices.Concat(series...))/4)
	c := newChart(period, top, func(count float64) string { return fmt.Sprint(count) })
	for _, values := range series {
		c.Lines = append(c.Lines, strings.Join(points(values, top), " "))
	}
	return c
}

func partChart(period metrics.Period, series [][]float64) chart {
	c := newChart(period, 1, func(part float64) string { return fmt.Sprintf("%.0f%%", 100*part) })
	for _, values := range series {
		c.Lines = append(c.Lines, strings.Join(points(values, 1), " "))
	}
	return c
}

// shareChart stacks the tenants' parts of the cluster.
func shareChart(period metrics.Period, timeline metrics.Timeline) chart {
	c := partChart(period, nil)
	floor := make([]float64, period.Steps)
	for _, parts := range timeline.ByTenant {
		ceiling := slices.Clone(floor)
		for i, part := range parts {
			ceiling[i] += part
		}
		c.Bands, floor = append(c.Bands, band(floor, ceiling)), ceiling
	}
	c.Rest = band(floor, timeline.Utilization)
	return c
}

func band(floor, ceiling []float64) string {
	back := points(floor, 1)
	slices.Reverse(back)
	return strings.Join(append(points(ceiling, 1), back...), " ")
}

// points puts each value in the middle of its step.
func points(values []float64, top float64) []string {
	placed := make([]string, len(values))
	for i, value := range values {
		placed[i] = fmt.Sprintf("%.1f,%.1f", (float64(i)+0.5)*plotWidth/float64(len(values)), max(0, 1-value/top)*plotHeight)
	}
	return placed
}

// roundUp returns the least whole number of one significant digit that is at least x, and at least 1.
func roundUp(x float64) float64 {
	x = max(1, x)
	unit := math.Pow(10, math.Floor(math.Log10(x)))
	return math.Ceil(x/unit) * unit
}

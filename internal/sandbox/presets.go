package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const defaultPreset = "cheap"

// presets order a model's channels, best first.
var presets = map[string]func(a, b channel) int{
	"cheap":  byPrice,
	"fast":   byStatistic(func(c channel) float64 { return c.latencyMs }),
	"stable": byStatistic(func(c channel) float64 { return -c.successRate }),
}

var presetNames = slices.Sorted(maps.Keys(presets))

// byPrice holds for a request of any size, because a colour scales all of a model's rates alike.
func byPrice(a, b channel) int { return cmp.Compare(a.pricePercent, b.pricePercent) }

// byStatistic puts the lowest figure first, and channels without statistics last, by price.
func byStatistic(figure func(channel) float64) func(a, b channel) int {
	return func(a, b channel) int {
		switch {
		case a.measured() && b.measured():
			return cmp.Compare(figure(a), figure(b))
		case a.measured():
			return -1
		case b.measured():
			return 1
		}
		return byPrice(a, b)
	}
}

func checkPreset(preset *string) error {
	if preset != nil && presets[*preset] == nil {
		return invalidRequest("Unknown preset. The presets are %s.", strings.Join(presetNames, ", "))
	}
	return nil
}

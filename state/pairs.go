package state

import (
	"slices"
	"strings"
)

// lookup returns the value of key in pairs.
func lookup(pairs []*Pair, key string) (string, bool) {
	for _, pair := range pairs {
		if pair.Key == key {
			return pair.Value, true
		}
	}
	return "", false
}

// Pairs turns a map into pairs, sorted by key.
func Pairs(values map[string]string) []*Pair {
	pairs := slices.Grow([]*Pair(nil), len(values))
	for key, value := range values {
		pairs = append(pairs, &Pair{Key: key, Value: value})
	}
	slices.SortFunc(pairs, func(a, b *Pair) int { return strings.Compare(a.Key, b.Key) })
	return pairs
}

// Map merges lists of pairs, the later over the earlier. With no pairs it returns nil.
func Map(lists ...[]*Pair) map[string]string {
	var values map[string]string
	for _, pairs := range lists {
		for _, pair := range pairs {
			if values == nil {
				values = map[string]string{}
			}
			values[pair.Key] = pair.Value
		}
	}
	return values
}

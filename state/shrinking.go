package state

import "maps"

// shrinking is a map that lets go of the room that a flood took. The zero value is empty.
type shrinking[K comparable, V any] struct {
	items map[K]V
	// peak is the most that items has held, and still has room for.
	peak int
}

func (m *shrinking[K, V]) put(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

func (m *shrinking[K, V]) remove(key K) {
	if delete(m.items, key); len(m.items) < m.peak/8 {
		m.items, m.peak = maps.Collect(maps.All(m.items)), len(m.items)
	}
}

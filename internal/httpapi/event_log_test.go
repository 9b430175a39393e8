package httpapi

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/state"
)

func TestAStreamThatFallsBehindFindsAGap(t *testing.T) {
	log := new(eventLog)
	add := func(index uint64) {
		log.add(&state.Changes{Index: index, Jobs: make([]state.Change[state.Job], eventRows/2)})
	}
	gap := func(number int) bool {
		commit, grown := log.get(number)
		return commit == nil && grown == nil
	}
	add(10)
	add(20)
	oldest := log.seek(0)
	assert.False(t, gap(oldest))
	add(30)
	assert.True(t, gap(oldest))
	commit, _ := log.get(log.seek(0))
	assert.Equal(t, uint64(20), commit.Index)

	caughtUp := log.seek(31)
	_, grown := log.get(caughtUp)
	log.add(&state.Changes{Restored: true})
	<-grown
	assert.True(t, gap(caughtUp), "a restore replaces what the stream has told")
}

package supervisor

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVictim(t *testing.T) {
	task := func(request, held int64) demand { return demand{request: request * megabyte, held: held * megabyte} }
	dying := demand{held: 900 * megabyte, dying: true}
	for name, test := range map[string]struct {
		tasks            []demand
		queue, available int64
		want             int
		why              string
	}{
		"over, with room":               {[]demand{task(50, 250), task(200, 40)}, 300, 5000, -1, ""},
		"furthest over, not largest":    {[]demand{task(200, 210), task(10, 60), task(50, 50)}, 300, 5000, 1, "using 60 MB of memory: it asked for 10 MB, and the queue's 300 MB ran out"},
		"the queue has been shrunk":     {[]demand{task(200, 200), task(200, 200)}, 300, 0, -1, ""},
		"one kill is enough":            {[]demand{dying, task(50, 250)}, 300, 10, -1, ""},
		"the machine is short":          {[]demand{task(500, 500), task(50, 2000)}, 8000, 700, 1, "the machine's memory ran short"},
		"another queue has the hog":     {[]demand{task(50, 60)}, 8000, 700, -1, ""},
		"the machine has just enough":   {[]demand{task(50, 7000)}, 8000, 900, -1, ""},
		"memory_max holds despite room": {[]demand{{request: megabyte, most: megabyte, held: megabyte + 1}}, 300, 5000, 0, "using 2 MB"},
	} {
		got, why := victim(test.tasks, room{queue: test.queue * megabyte, machine: 8000 * megabyte, available: test.available * megabyte})
		require.Equal(t, test.want, got, name)
		require.Contains(t, why, test.why, name)
	}
}

package job

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLastLines(t *testing.T) {
	for _, c := range []struct {
		text  string
		lines int
		want  string
	}{{"a\nb\nc\n", 2, "b\nc\n"}, {"a\nb\nc", 1, "c"}, {"a\n\n", 1, "\n"}, {"a\n", 5, "a\n"}, {"a\n", 0, ""}, {"", 3, ""}} {
		assert.Equal(t, c.want, string(lastLines([]byte(c.text), c.lines)), "%+v", c)
	}
}

package job

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAModelIsAWholeWordOfPlainText(t *testing.T) {
	for _, c := range []struct {
		typed, model string
		matches      bool
	}{
		{"a100", "NVIDIA A100-SXM4-40GB", true},
		{" A100-sxm4 ", "NVIDIA A100-SXM4-40GB", true},
		{"A10", "NVIDIA A100-SXM4-40GB", false},
		{"100", "NVIDIA A100", false},
		{"A1.0", "NVIDIA A100", false},
		{"T4|A100", "NVIDIA A100", false},
		{"(8192 MiB)", "RTX 3060 (8192 MiB)", true},
	} {
		assert.Equal(t, c.matches, regexp.MustCompile(wholeWord(c.typed)).MatchString(c.model), "%+v", c)
	}
}

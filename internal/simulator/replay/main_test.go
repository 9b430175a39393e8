package replay_test

import (
	"os"
	"testing"

	"github.com/usher/usher/internal/pluginhost"
)

func TestMain(m *testing.M) {
	pluginhost.ServeBuiltin()
	os.Exit(m.Run())
}

package pluginhost

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	ServeBuiltin()
	os.Exit(m.Run())
}

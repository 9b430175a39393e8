package command_test

import (
	"testing"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

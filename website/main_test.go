// Package website_test holds the manual, the README and CONTRIBUTING.md to the product.
package website_test

import (
	"testing"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

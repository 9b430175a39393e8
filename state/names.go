package state

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/usher/usher/state/message"
)

// MaxNameBytes keeps names that users choose from swelling every row and listing.
const MaxNameBytes = 256

// CheckName is the one rule for the names of tenants, users, tokens, groups, tasks and meta keys.
// Its error follows the words "the name".
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New(message.EmptyName)
	case len(name) > MaxNameBytes:
		return fmt.Errorf(message.LongName, name, MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, IsControl):
		return fmt.Errorf(message.ControlInName, name)
	}
	return nil
}

// IsControl includes the marks that make a terminal show text in another order.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)
}

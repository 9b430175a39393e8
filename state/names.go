package state

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxNameBytes keeps names that users choose from swelling every row and listing.
const MaxNameBytes = 256

// CheckName is the one rule for the names of tenants, users, tokens, groups, tasks and meta keys.
// Its error follows the words "the name".
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > MaxNameBytes:
		return fmt.Errorf("%.40q... is longer than %d bytes: shorten it", name, MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, IsControl):
		return fmt.Errorf("%q holds a control character: remove that", name)
	}
	return nil
}

// IsControl includes the marks that make a terminal show text in another order.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)
}

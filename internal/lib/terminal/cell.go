package terminal

import "strings"

// Cell keeps a spreadsheet from taking text for a formula. Text that starts
// with an apostrophe gets another, so that a reader can always strip one.
func Cell(text string) string {
	if text != "" && strings.ContainsRune("=+-@\t\r\n '", rune(text[0])) {
		return "'" + text
	}
	return text
}

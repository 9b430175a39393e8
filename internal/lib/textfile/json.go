package textfile

import (
	"encoding/json"
	"strings"
)

// ExplainJSON adds the likely cure to a decoder's message, which names only the character where it stopped.
func ExplainJSON(err *json.SyntaxError) string {
	message := err.Error()
	switch {
	case strings.Contains(message, "'}' looking for beginning of object key"), strings.Contains(message, "']' looking for beginning of value"):
		return message + ": remove any comma before it"
	case strings.Contains(message, "'/' "), strings.Contains(message, "'#' "):
		return message + ": JSON has no comments"
	case strings.Contains(message, "'N' looking for beginning of value"), strings.Contains(message, "'I' looking for beginning of value"):
		return message + ": JSON has no NaN, None or Infinity, and text needs quotes"
	}
	return message
}

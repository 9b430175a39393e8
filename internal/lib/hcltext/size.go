package hcltext

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var megabytes = map[string]float64{
	"": 1, "M": 1, "MB": 1, "MIB": 1,
	"G": 1 << 10, "GB": 1 << 10, "GIB": 1 << 10,
	"T": 1 << 20, "TB": 1 << 20, "TIB": 1 << 20,
}

// ParseMegabytes reads an amount of memory such as 512, 512M or 4G, of at least so many megabytes.
func ParseMegabytes(text string, least int64) (int64, error) {
	text = strings.ToUpper(text)
	digits := strings.TrimRight(text, "MGTIB")
	scale, known := megabytes[text[len(digits):]]
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if size := math.Ceil(number * scale); err == nil && known && size >= float64(least) && size <= math.MaxInt32 {
		return int64(size), nil
	}
	return 0, errors.New("give megabytes, or a size such as 512M or 4G")
}

package trace

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/lib/hcltext"
)

var (
	// oneGroup could be thousands or a fraction.
	oneGroup = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	// commaGroups and pointGroups leave no doubt, once oneGroup is ruled out.
	commaGroups = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$`)
	pointGroups = regexp.MustCompile(`^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	spaceGroups = regexp.MustCompile(`^[1-9]\d{0,2}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)
	groupSpaces = strings.NewReplacer(" ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
)

// parseNumber reads a number as any locale writes it. The file's separator hints at the locale.
func parseNumber(text string, separator byte) (float64, error) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return float64(whole), nil
	}
	plain := text
	switch {
	case oneGroup.MatchString(text):
		hasComma := strings.Contains(text, ",")
		if separator == ';' || hasComma && separator != ',' {
			return 0, fmt.Errorf("%q may be thousands or a fraction: save numbers with no thousands separator, and with commas between cells", text)
		}
		plain = strings.ReplaceAll(text, ",", "")
	case commaGroups.MatchString(text):
		plain = strings.ReplaceAll(text, ",", "")
	case pointGroups.MatchString(text):
		plain = strings.ReplaceAll(text, ".", "")
	case spaceGroups.MatchString(text):
		plain = groupSpaces.Replace(text)
	}
	number, err := strconv.ParseFloat(strings.Replace(plain, ",", ".", 1), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return number, nil
}

// cutPower takes off a K, M, G, T or P, and returns its power of 1024.
func cutPower(text string) (digits string, power int) {
	if text != "" {
		power = 1 + strings.Index("KMGTP", strings.ToUpper(text[len(text)-1:]))
	}
	return strings.TrimSpace(text[:len(text)-min(1, power)]), power
}

// parseAmount reads a count. sacct writes 2048 as 2K.
func parseAmount(text string, separator byte, most float64) (float64, error) {
	digits, power := cutPower(text)
	amount, err := parseNumber(digits, separator)
	if amount = math.Ldexp(amount, 10*power); err == nil && (amount < 0 || amount > most) {
		err = fmt.Errorf("%.40q is not from 0 to %.0f", text, most)
	}
	return amount, err
}

// parseMegabytes reads 512, 512M, 4G or 4GiB.
func parseMegabytes(text string, separator byte) (float64, error) {
	digits, power := cutPower(strings.TrimRight(text, "iBb"))
	amount, err := parseNumber(digits, separator)
	if err != nil || amount < 0 {
		return 0, fmt.Errorf("%.40q is not an amount of memory: write megabytes with no thousands separator, or a size such as 4G", text)
	}
	if power > 0 {
		amount = math.Ldexp(amount, 10*(power-2))
	}
	return min(amount, maxMemoryMB), nil
}

// clockDuration matches Slurm's D-HH:MM:SS and its shorter forms, and "1 day, 2:03:04".
var clockDuration = regexp.MustCompile(`^(?:(\d+)(?:-| days?,? ))?(\d+)(?::(\d\d?))?(?::(\d\d?))?([.,]\d+)?$`)

// parseDuration returns seconds. unit is what a bare number stands for.
func parseDuration(text string, unit float64, separator byte, slurm bool) (float64, error) {
	parts := clockDuration.FindStringSubmatch(text)
	if parts == nil || parts[1] == "" && parts[3] == "" {
		number, err := parseNumber(text, separator)
		if err == nil || oneGroup.MatchString(text) {
			return number * unit, err
		}
		if d, err := hcltext.ParseDuration(strings.ReplaceAll(text, " ", "")); err == nil {
			return d.Seconds(), nil
		}
		return 0, fmt.Errorf("%.40q is not a duration: write seconds, 1h30m, 01:30:00 or 2-01:30:00", text)
	}
	var values [5]float64
	for i, part := range parts[1:] {
		values[i], _ = strconv.ParseFloat(strings.Replace(part, ",", ".", 1), 64) // A part that is absent counts as 0.
	}
	days, hours, minutes, seconds := values[0], values[1], values[2], values[3]
	if parts[1] == "" && parts[4] == "" {
		if !slurm {
			return 0, fmt.Errorf("%q may be hours and minutes, or minutes and seconds: write all three, as in 01:30:00", text)
		}
		hours, minutes, seconds = 0, hours, minutes
	}
	return ((days*24+hours)*60+minutes)*60 + seconds + values[4], nil
}

// milliseconds keeps a positive duration positive, and takes a negative one for unknown.
func milliseconds(seconds float64) int64 {
	if seconds <= 0 {
		return 0
	}
	return max(1, int64(math.Round(min(seconds, maxSeconds)*1000)))
}

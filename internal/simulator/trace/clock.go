package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how to read a date such as 01/02/2030.
type DateOrder string

// The orders. The zero value leaves it to the log's own dates to show.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

var errDateOrder = errors.New("say which with -dates dmy or -dates mdy")

// maxUnixSeconds is the year 2200, which nanoseconds in 64 bits still reach.
const maxUnixSeconds = 7_258_118_400

// The days from 1982 to 2064, as spreadsheets number them.
const firstSerial, lastSerial = 30_000, 60_000

// clock reads the instants of one log. Those with no zone count as UTC.
type clock struct {
	order     DateOrder
	separator byte
	// layout is the last that matched, and most likely the next.
	layout string
	// numbers counts the instants that were bare numbers, and serials those that a spreadsheet's could be.
	numbers, serials, fractions int
	// firstNumber is the first of them, and dateForms the shortDates that all of them fit.
	firstNumber string
	dateForms   []string
}

var (
	// compactDate, as Unix time in any unit, would fall in the 1970s.
	compactDate = regexp.MustCompile(`^(19[7-9]|2[01]\d)\d{9}(\d\d)?$`)
	// shortDates are dates in digits that could as well be seconds.
	shortDates = []string{"20060102", "2006010215", "02012006", "01022006", "060102"}
	yearLast   = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d\d`)
	plainDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06",
		"2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006",
	}
	layouts = map[DateOrder][]string{
		"":         append(withTimes(plainDates...), time.ANSIC, time.UnixDate, "20060102T150405", "20060102T150405Z0700", "20060102 150405"),
		DayFirst:   withTimes("2/1/2006", "2/1/06", "2-1-2006"),
		MonthFirst: withTimes("1/2/2006", "1/2/06", "1-2-2006"),
	}
)

func withTimes(dates ...string) (layouts []string) {
	for _, date := range dates {
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", ", 15:04:05", ", 3:04:05 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
				layouts = append(layouts, date+clock+zone)
			}
		}
		layouts = append(layouts, date)
	}
	return layouts
}

// parse returns Unix milliseconds. unit is the seconds that a bare number stands for, or 0 to go by its size.
func (c *clock) parse(text string, unit float64) (int64, error) {
	moment, err := time.Parse(c.layout, text)
	if err != nil && unit == 0 && compactDate.MatchString(text) {
		moment, err = time.Parse("20060102150405"[:len(text)], text)
	}
	if err != nil {
		if number, err := parseNumber(text, c.separator); err == nil {
			return c.fromNumber(text, number, unit)
		} else if oneGroup.MatchString(text) {
			return 0, err
		}
		if moment, err = c.parseDate(text); err != nil {
			return 0, err
		}
	}
	return inRange(text, float64(moment.UnixMilli()))
}

func (c *clock) parseDate(text string) (time.Time, error) {
	var order DateOrder
	if yearLast.MatchString(text) {
		if order = c.order; order == "" {
			return time.Time{}, fmt.Errorf("%.40q may have the day or the month first: %w", text, errDateOrder)
		}
	}
	tidy := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	for _, layout := range layouts[order] {
		if moment, err := time.Parse(layout, tidy); err == nil {
			c.layout = layout
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time: write 2030-01-31T17:00:00, or seconds", text)
}

func (c *clock) fromNumber(text string, number, unit float64) (int64, error) {
	if mantissa, _, rounded := strings.Cut(text, "E+"); rounded && len(mantissa) < len("1.2345678") && number > 1e8 {
		return 0, fmt.Errorf("a spreadsheet has rounded %q: format the column as whole numbers, and save again", text)
	}
	if c.numbers++; unit == 0 && number > firstSerial && number < lastSerial {
		c.serials++
	}
	c.noteDateForms(number, unit)
	if math.Abs(number*1000-math.Round(number*1000)) > 1e-3 {
		c.fractions++
	}
	if unit == 0 {
		// Unix time in seconds, milliseconds, microseconds or nanoseconds.
		for unit = 1; number*unit > maxUnixSeconds && unit > 1e-8; {
			unit /= 1000
		}
	}
	return inRange(text, math.Round(number*unit*1000))
}

func (c *clock) noteDateForms(number, unit float64) {
	digits := strconv.FormatFloat(number, 'f', -1, 64)
	if c.numbers == 1 && unit == 0 {
		c.firstNumber, c.dateForms = digits, slices.Clone(shortDates)
	}
	c.dateForms = slices.DeleteFunc(c.dateForms, func(form string) bool {
		// A spreadsheet drops the zero before a day or month.
		padded := digits
		if len(form) == 8 && len(digits) == 7 {
			padded = "0" + digits
		}
		date, err := time.Parse(form, padded)
		return err != nil || len(padded) != len(form) || date.Year() < 1990 || date.Year() > 2100
	})
}

// looksLikeDates returns one of the log's bare numbers if each of them is also a date, and otherwise "".
func (c *clock) looksLikeDates() string {
	if len(c.dateForms) == 0 {
		return ""
	}
	return c.firstNumber
}

func inRange(text string, ms float64) (int64, error) {
	if ms < 0 || ms > maxUnixSeconds*1000 {
		return 0, fmt.Errorf("%.40q is not between the years 1970 and 2200", text)
	}
	return int64(ms), nil
}

// looksLikeSerials tells of numbers that, read as seconds, would squeeze a month into half a minute.
func (c *clock) looksLikeSerials() bool { return c.fractions > 0 && c.serials == c.numbers }

package filter

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/internal/lib/hcltext"
)

// comparison is FIELD OPERATOR VALUE. A negated one has the operator without its negation.
type comparison struct {
	field    string
	path     []string
	operator string
	negated  bool
	value    string
	pattern  *regexp.Regexp
}

func newComparison(field, operator, value string) (c comparison, err error) {
	c = comparison{field: field, path: strings.Split(field, "."), value: value}
	if c.operator, c.negated = strings.CutPrefix(operator, "not "); operator == "!=" {
		c.operator, c.negated = "==", true
	}
	if value[0] == '"' || value[0] == '`' {
		if c.value, err = strconv.Unquote(value); err != nil {
			return c, fmt.Errorf("%.80s has a bad escape: write a backslash twice", value)
		}
	}
	if c.operator == "matches" {
		c.pattern, err = regexp.Compile(c.value)
	}
	return c, err
}

func (c comparison) checkWords(words []string) error {
	if words == nil || slices.ContainsFunc(words, c.meetsText) {
		return nil
	}
	return fmt.Errorf("%s is never that: %s", c.field, hcltext.NotOneOf(c.value, words...))
}

func (c comparison) meetsText(text string) bool {
	switch c.operator {
	case "matches":
		return c.pattern.MatchString(text)
	case "contains":
		return strings.Contains(text, c.value)
	}
	return c.accepts(strings.Compare(text, c.value))
}

func (c comparison) accepts(order int) bool {
	return order < 0 && c.operator[0] == '<' || order > 0 && c.operator[0] == '>' || order == 0 && strings.HasSuffix(c.operator, "=")
}

// meets holds for no value that is absent, such as the start of a job that never started, unless it is negated.
func (c comparison) meets(subject reflect.Value) (bool, error) {
	value, err := c.find(subject)
	if err != nil || !value.IsValid() {
		return c.negated, err
	}
	if value.Kind() == reflect.String {
		return c.meetsText(value.String()) != c.negated, nil
	}
	order, err := c.order(value)
	return c.accepts(order) != c.negated, err
}

func (c comparison) find(value reflect.Value) (reflect.Value, error) {
	for _, name := range c.path {
		switch value.Kind() {
		case reflect.Invalid:
			return value, nil
		case reflect.Map:
			value = value.MapIndex(reflect.ValueOf(name))
		case reflect.Slice:
			if index, err := strconv.Atoi(name); err != nil {
				return value, fmt.Errorf(`%s passes through a list: give an index, or use "any"`, c.field)
			} else if index >= value.Len() {
				return reflect.Value{}, nil
			} else {
				value = value.Index(index)
			}
		case reflect.Struct:
			field, ok := value.Type().FieldByName(name)
			if !ok || !field.IsExported() {
				var names []string
				for _, field := range reflect.VisibleFields(value.Type()) {
					names = append(names, field.Name)
				}
				return value, fmt.Errorf("there is no field %.80q%s", name, hcltext.Suggest(name, names))
			}
			value = value.FieldByIndex(field.Index)
		default:
			return value, fmt.Errorf("%s goes on past a plain value: leave out %.80q", c.field, name)
		}
		for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
			value = value.Elem()
		}
	}
	if value.IsValid() && value.Type() == reflect.TypeFor[time.Time]() && value.IsZero() {
		return reflect.Value{}, nil
	}
	return value, nil
}

// order compares a field with the value, which it reads by the field's type.
func (c comparison) order(field reflect.Value) (int, error) {
	whole, notWhole := strconv.ParseInt(c.value, 10, 64)
	number, notNumber := strconv.ParseFloat(c.value, 64)
	want := "a number"
	switch value := field.Interface(); {
	case field.Type() == reflect.TypeFor[time.Time]():
		return c.orderInTime(value.(time.Time))
	case field.CanInt() && notWhole == nil:
		return cmp.Compare(field.Int(), whole), nil
	case field.Type() == reflect.TypeFor[time.Duration]():
		if duration, err := hcltext.ParseDuration(c.value); err == nil {
			return cmp.Compare(value.(time.Duration), duration), nil
		}
		want = `a duration such as "90m"`
	case field.CanInt() && strings.HasSuffix(c.field, "Time"): // Nomad gives times as nanoseconds.
		return c.orderInTime(time.Unix(0, field.Int()))
	case field.CanInt() || field.CanUint() || field.CanFloat():
		if notNumber == nil {
			return cmp.Compare(field.Convert(reflect.TypeFor[float64]()).Float(), number), nil
		}
	case field.Kind() == reflect.Bool:
		if flag, err := strconv.ParseBool(c.value); err == nil && c.operator == "==" {
			return strings.Compare(strconv.FormatBool(field.Bool()), strconv.FormatBool(flag)), nil
		}
		want = "true or false, by == or !="
	default:
		return 0, fmt.Errorf(`%s holds several values: name one of them, or use "in" or "is empty"`, c.field)
	}
	return 0, fmt.Errorf("%s is compared with %s, not %.80q", c.field, want, c.value)
}

// orderInTime compares to the day or the second, if the value says no more. Without a zone, it is in UTC.
func (c comparison) orderInTime(at time.Time) (int, error) {
	for layout, unit := range map[string]time.Duration{
		time.RFC3339: time.Second, "2006-01-02T15:04:05": time.Second, time.DateTime: time.Second, time.DateOnly: 24 * time.Hour,
	} {
		if value, err := time.Parse(layout, c.value); err == nil && value.Nanosecond() != 0 {
			return at.Compare(value), nil
		} else if err == nil {
			return at.Truncate(unit).Compare(value), nil
		}
	}
	return 0, fmt.Errorf(`%s is compared with a time such as "2030-01-15" or "2030-01-15T09:30:00+01:00", not %.80q`, c.field, c.value)
}

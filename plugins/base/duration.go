package base

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// convertDurations rewrites the attributes that target holds as durations from
// text into nanoseconds, which is the only form of them that gohcl can read.
func convertDurations(body *hclsyntax.Body, target reflect.Type) hcl.Diagnostics {
	for target.Kind() == reflect.Pointer || target.Kind() == reflect.Slice {
		target = target.Elem()
	}
	if target.Kind() != reflect.Struct {
		return nil
	}
	var faults hcl.Diagnostics
	for field := range target.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("hcl"), ",")
		isDuration := field.Type == reflect.TypeFor[time.Duration]() || field.Type == reflect.TypeFor[*time.Duration]()
		if attribute := body.Attributes[name]; attribute != nil && isDuration {
			duration, ok := readDuration(attribute.Expr)
			where := attribute.Expr.Range()
			if !ok {
				faults = append(faults, invalid(name, where,
					`Write a duration in quotes, with no sign and a unit of ms, s, m, h or d, such as "90s" or "7d".`))
			}
			attribute.Expr = &hclsyntax.LiteralValueExpr{Val: cty.NumberIntVal(int64(duration)), SrcRange: where}
		}
		for _, block := range body.Blocks {
			if block.Type == name {
				faults = append(faults, convertDurations(block.Body, field.Type)...)
			}
		}
	}
	return faults
}

func readDuration(expr hcl.Expression) (time.Duration, bool) {
	value, faults := expr.Value(nil)
	if faults.HasErrors() || value.IsNull() || value.Type() != cty.String {
		return 0, false
	}
	// A queue's own settings may be in days, which Go's durations lack.
	text := leadingDays.ReplaceAllStringFunc(value.AsString(), func(days string) string {
		n, _ := strconv.ParseFloat(strings.TrimSuffix(days, "d"), 64)
		return strconv.FormatFloat(24*n, 'f', -1, 64) + "h"
	})
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration >= 0
}

var leadingDays = regexp.MustCompile(`^\d*\.?\d+d`)

package plugintest

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/usher/usher/internal/leader/pluginhost"
	"github.com/usher/usher/internal/lib/terminal"
	"github.com/usher/usher/plugins/weights"
	"github.com/usher/usher/plugins/weights/curve"
)

// Report is what a suite found.
type Report struct {
	Answers []answer
	Checks  []pluginhost.Finding
	Scope   weights.Scope
}

// FailedCheck names the first check that the plugin failed, if there is one.
func (r *Report) FailedCheck() string {
	for _, finding := range r.Checks {
		if finding.Verdict == pluginhost.Fail {
			return finding.Check
		}
	}
	return ""
}

// answer is a plugin's answer for one job or tenant.
type answer struct {
	Name     string
	Curve    curve.Curve
	Reason   string        `json:",omitempty"`
	AskAgain time.Duration `json:",omitempty"`
	Error    string        `json:",omitempty"`
}

var verdictStyles = map[pluginhost.Verdict]terminal.Style{
	pluginhost.Pass: terminal.Green, pluginhost.Warn: terminal.Yellow, pluginhost.Fail: terminal.Red,
}

// Print lists the checks, and then the plugin's curves.
func (r *Report) Print(w io.Writer) error {
	var checks terminal.Table
	for _, finding := range r.Checks {
		for detail := range strings.SplitSeq(finding.Detail, "\n") {
			checks.Row(verdictStyles[finding.Verdict].Of(finding.Verdict), finding.Check, detail)
		}
	}
	if err := checks.Print(w); err != nil || len(r.Answers) == 0 {
		return err
	}

	fmt.Fprintln(w)
	table := terminal.NewTable("JOB", ">NOW", "CURVE", "ASK AGAIN", "REASON")
	if atZero, ok := map[weights.Scope]string{weights.ScopeTenant: ">IDLE", weights.ScopeRunTime: ">SHORTEST"}[r.Scope]; ok {
		table = terminal.NewTable("TENANT", atZero, "CURVE", "ASK AGAIN", "REASON")
	}
	for _, answer := range r.Answers {
		again := ""
		if answer.AskAgain > 0 {
			again = terminal.Duration(answer.AskAgain)
		}
		if answer.Error != "" {
			table.Row(answer.Name, "", "", again, terminal.Red.Of(answer.Error))
		} else {
			table.Row(answer.Name, fmt.Sprintf("%.3f", answer.Curve.At(0)), describeCurve(answer.Curve, r.Scope), again, answer.Reason)
		}
	}
	return table.Print(w)
}

func answersTo(suite pluginhost.Suite, report pluginhost.Report) []answer {
	answers := []answer{}
	for i, given := range report.Answers {
		one := answer{Name: suite.Jobs[i].ID, Curve: given.Curve, Reason: given.Reason, AskAgain: given.AskAgain}
		if given.Err != nil {
			one.Error = given.Err.Error()
		}
		if report.Scope != weights.ScopeJob {
			one.Name = suite.Jobs[i].Tenant
			if slices.ContainsFunc(answers, func(a answer) bool { return a.Name == one.Name }) {
				continue
			}
		}
		answers = append(answers, one)
	}
	return answers
}

// describeCurve lists a curve's first corners; -json has them all.
func describeCurve(c curve.Curve, scope weights.Scope) string {
	if len(c) == 1 {
		return "flat"
	}
	const shown = 4
	var corners []string
	for _, p := range c[:min(len(c), shown)] {
		where := fmt.Sprintf("at %.3g%%", 100*p.X)
		switch scope {
		case weights.ScopeJob:
			where = describeOffset(p.X)
		case weights.ScopeRunTime:
			where = "at " + describeSpan(p.X)
		}
		corners = append(corners, fmt.Sprintf("%.3g %s", p.Y, where))
	}
	if len(c) > shown {
		corners = append(corners, fmt.Sprintf("%d more", len(c)-shown))
	}
	return strings.Join(corners, " -> ")
}

func describeSpan(seconds float64) string {
	const longest = math.MaxInt64 / int64(time.Second)
	return terminal.Duration(time.Duration(min(math.Abs(seconds), float64(longest)) * float64(time.Second)))
}

func describeOffset(seconds float64) string {
	span := describeSpan(seconds)
	switch {
	case seconds > 0:
		return "in " + span
	case seconds < 0:
		return "(" + span + " ago)"
	}
	return "now"
}

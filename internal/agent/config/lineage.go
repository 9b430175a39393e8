package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/usher/usher/internal/lib/hcltext"
	"github.com/usher/usher/state"
)

// Stamp returns the comment that says which version of a queue a copy of its config was made from.
func Stamp(cluster string, queue *state.Queue) string {
	return fmt.Sprintf("# Copied from version %d of queue %q in cluster %.8s. Remove this line to apply it over later changes.\n", queue.Version, queue.Config.Name, cluster)
}

var stamp = regexp.MustCompile(`(?m)^\s*# Copied from version ([0-9]{1,18}) of queue "([^"]+)" in cluster (\S{8})\.`)

// Stamps returns, by queue, the versions that a file was copied from in one cluster.
func Stamps(cluster, text string) map[string]uint64 {
	versions := map[string]uint64{}
	for _, match := range stamp.FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(cluster, match[3]) {
			versions[match[2]], _ = strconv.ParseUint(match[1], 10, 64) // The pattern has checked it.
		}
	}
	return versions
}

// Changes lists the settings in which two configs differ, as in `tenant "ml" max_running: 4 -> (not set)`.
func Changes(before, after *state.QueueConfig) (changes []string) {
	was, is := settingsOf(before), settingsOf(after)
	for name := range was {
		if _, kept := is[name]; !kept {
			is[name] = notSet
		}
	}
	for name, value := range is {
		if old, known := was[name]; !known {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, notSet, value))
		} else if old != value {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, old, value))
		}
	}
	slices.Sort(changes)
	return changes
}

const notSet = "(not set)"

func settingsOf(queue *state.QueueConfig) map[string]string {
	settings := map[string]string{}
	if file := open("", []byte(Render(queue)), new(hcltext.Faults)); file != nil {
		addSettings(settings, "", file.body.Blocks[0].Body, file.text)
	}
	return settings
}

func addSettings(settings map[string]string, prefix string, body *hclsyntax.Body, text []byte) {
	for name, attribute := range body.Attributes {
		settings[prefix+name] = strings.Join(strings.Fields(string(attribute.Expr.Range().SliceBytes(text))), " ")
	}
	for _, block := range body.Blocks {
		name := prefix + block.Type
		for _, label := range block.Labels {
			name += " " + strconv.Quote(label)
		}
		if len(block.Body.Attributes)+len(block.Body.Blocks) == 0 {
			settings[name] = "{}"
		}
		addSettings(settings, name+" ", block.Body, text)
	}
}

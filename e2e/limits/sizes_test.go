//go:build e2e

package limits_test

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func each[T any](n int, item func(name string) T) (list []T) {
	for i := range n {
		list = append(list, item(fmt.Sprint("n", i)))
	}
	return list
}

func names(n int) []string { return each(n, func(name string) string { return name }) }

func keys(n int) object {
	meta := object{}
	for _, name := range names(n) {
		meta[name] = ""
	}
	return meta
}

func x(n int) string { return strings.Repeat("x", n) }

type request func(n int) (route, body string)

func registering(change func(n int, job, group, task object)) request {
	return func(n int) (string, string) {
		return "PUT /v1/jobs", job("job", func(j, g, t object) { change(n, j, g, t) })
	}
}

func parsing(text func(n int) string) request {
	return func(n int) (string, string) { return "PUT /v1/jobs/parse", encode(object{"JobHCL": text(n)}) }
}

func sending(route string, body func(n int) object) request {
	return func(n int) (string, string) { return route, encode(body(n)) }
}

func asking(route string) request {
	return func(n int) (string, string) { return route + x(n), "" }
}

func padded(text string, n int) string { return text + strings.Repeat(" ", n-len(text)) }

func TestEachSizeAtItsEdgeAndAHundredTimesOver(t *testing.T) {
	s := start(t, "")
	s.MustRun("queue", "pause", "default")
	s.call("PUT /v1/jobs", job("parent", func(j, _, _ object) { j["ParameterizedJob"] = object{"MetaOptional": names(1000)} })).is(t, http.StatusOK, "")
	for _, id := range names(1001) {
		s.call("PUT /v1/jobs", job(id, nil)).is(t, http.StatusOK, "")
	}
	const dispatch, empty = "PUT /v1/job/parent/dispatch", "job \"j\" {}\n"

	for _, limit := range []struct {
		name string
		edge int
		// slack is how far past the edge a refusal may begin, where the limit counts more than what n measures.
		slack int
		says  string
		request
	}{
		{"text", 1 << 20, 0, "1 MiB", parsing(func(n int) string { return padded(empty, n) })},
		{"words", 99_990, 10, "100000 words", parsing(func(n int) string { return empty + strings.Repeat("\n", n) })},
		{"heredoc", 5000, 500, "5,000 lines", parsing(func(n int) string { return empty + "locals {\na = <<E\n" + strings.Repeat(x(70)+"\n", n) + "E\n}" })},
		{"nesting", 199, 0, "200 deep", parsing(func(n int) string {
			return empty + "locals { a = " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n) + " }"
		})},
		{"items", 5000, 0, "5000", parsing(func(n int) string {
			return empty + fmt.Sprintf(`locals { a = length(split("", format("%%%ds", ""))) }`, n)
		})},
		{"expansion", 8 << 20, 24 << 20, "32 MiB", parsing(func(n int) string {
			return empty + fmt.Sprintf(`locals { a = [for i in range(%d) : strlen(format("%%65536s", ""))] }`, n>>16)
		})},
		{"blocks", 198, 2, "20000", parsing(func(n int) string {
			return fmt.Sprintf("job \"j\" {\ndynamic \"group\" {\nfor_each = range(100)\nlabels = [\"g${group.value}\"]\ncontent {\n"+
				"dynamic \"task\" {\nfor_each = range(min(%d, 1000))\nlabels = [\"t${task.value}\"]\ncontent {}\n}\n}\n}\n}", n)
		})},

		{"stored size", 475 << 10, 5 << 10, "480", registering(func(n int, _, _, t object) { t["Env"] = object{"A": x(n)} })},
		{"ID", 256, 0, "256 bytes", registering(func(n int, j, _, _ object) { j["ID"] = x(n) })},
		{"task name", 256, 0, "256 bytes", registering(func(n int, _, _, t object) { t["Name"] = x(n) })},
		{"tenant name", 256, 0, "256 bytes", registering(func(n int, j, _, _ object) { j["Meta"] = object{"team": x(n)} })},
		{"groups", 1000, 0, "1000", registering(func(n int, j, _, _ object) {
			j["TaskGroups"] = each(n, func(name string) object { return object{"Name": name, "Tasks": []any{task("t")}} })
		})},
		{"tasks", 100, 0, "100", registering(func(n int, _, g, _ object) { g["Tasks"] = each(n, task) })},
		{"count", 1_000_000, 0, "1000000", registering(func(n int, _, g, _ object) { g["Count"] = n })},
		{"gang", 1000, 0, "1000", registering(func(n int, j, g, _ object) { g["Count"], j["Meta"] = n, object{"usher_gang": "true"} })},
		{"cpu", 100_000_000, 0, "100000000", registering(func(n int, _, _, t object) { t["Resources"] = object{"CPU": n} })},
		{"memory", 100_000_000, 0, "100000000", registering(func(n int, _, _, t object) { t["Resources"] = object{"MemoryMB": n} })},
		{"constraints", 100, 0, "100", registering(func(n int, j, _, _ object) {
			j["Constraints"] = each(n, func(name string) object { return object{"LTarget": "${node.class}", "Operand": "!=", "RTarget": name} })
		})},
		{"crons", 100, 0, "100", registering(func(n int, j, _, _ object) {
			j["ID"], j["Periodic"] = "timed", object{"Specs": slices.Repeat([]string{"0 0 1 1 *"}, n)}
		})},
		{"dependencies", 1000, 0, "1000", registering(func(n int, j, _, _ object) { j["Meta"] = object{"usher_after": strings.Join(names(n), ",")} })},
		{"meta keys", 1000, 0, "1000", registering(func(n int, j, _, _ object) { j["Meta"] = keys(n) })},
		{"meta bytes", 64 << 10, 0, "65536", registering(func(n int, j, _, _ object) { j["Meta"] = object{"a": x(n - 1)} })},
		{"dispatch's meta", 1000, 0, "1000", sending(dispatch, func(n int) object { return object{"Meta": keys(n)} })},
		{"payload", 16 << 10, 0, "16384", sending(dispatch, func(n int) object { return object{"Payload": make([]byte, n)} })},
		{"idempotency token", 256, 0, "256 bytes", asking(dispatch + "?idempotency_token=")},

		{"namespace name", 128, 0, "128", asking("PUT /v1/namespace/")},
		{"namespace text", 16<<10 - 16, 16, "16 KiB", sending("PUT /v1/namespace/a", func(n int) object { return object{"Description": x(n)} })},
		{"token's scope", 100, 0, "100", sending("PUT /v1/acl/token", func(n int) object { return object{"Role": "read", "Queues": names(n)} })},
		{"headers", 63 << 10, 9 << 10, "Too Large", asking("GET /v1/jobs?prefix=")},
		{"body", 4 << 20, 0, "4 MiB", func(n int) (string, string) { return dispatch, padded("{}", n) }},
		{"page", 100_000, 0, "100000", func(n int) (string, string) { return fmt.Sprint("GET /v1/queue/jobs?per_page=", n), "" }},
		{"filter", 4096, 0, "4096", func(n int) (string, string) { return "GET /v1/queue/tenants?filter=Name==" + x(n-len("Name==")), "" }},
	} {
		t.Run(limit.name, func(t *testing.T) {
			s.call(limit.request(limit.edge)).is(t, http.StatusOK, "")
			for _, n := range []int{limit.edge + limit.slack + 1, 100 * limit.edge} {
				route, body := limit.request(n)
				before, began := s.processorTime(), time.Now()
				got := s.call(route, body)
				cost := s.processorTime() - before
				t.Logf("%d: %d in %v, of which %v on a processor: %.80s", n, got.status, time.Since(began).Round(time.Millisecond), cost, got.body)
				assert.Less(t, cost, 3*time.Second, "the aim is a second, and this allows for a slow machine")
				assert.Equal(t, 4, got.status/100, "%.300s", got.body)
				// Far past one limit, another may come first.
				assert.True(t, strings.Contains(got.body, limit.says) || n == 100*limit.edge, "%.300q does not name %s", got.body, limit.says)
			}
		})
	}

	for _, figure := range []any{-1, math.MaxInt32 + 1, 1<<32 + 1, math.MaxInt64, uint64(math.MaxUint64), 1e300} {
		for _, change := range []func(j, g, t object){
			func(j, _, _ object) { j["Priority"] = figure },
			func(_, g, _ object) { g["Count"] = figure },
			func(_, _, t object) { t["Resources"] = object{"CPU": figure} },
			func(_, _, t object) { t["Resources"] = object{"MemoryMB": figure} },
			func(_, _, t object) { t["Resources"] = object{"Cores": figure} },
		} {
			body := job("overflow", change)
			assert.Equal(t, http.StatusBadRequest, s.call("PUT /v1/jobs", body).status, body)
		}
		s.call("PUT /v1/job/n0/priority", encode(object{"Priority": figure})).is(t, http.StatusBadRequest, "riority")
		s.call(dispatch, encode(object{"Priority": figure})).is(t, http.StatusBadRequest, "riority")
	}
}

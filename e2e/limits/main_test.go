//go:build e2e

// Package limits_test tries a real server, whose memory is capped, with input
// at its limits, far past them, and with hostile names.
package limits_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

func TestMain(m *testing.M) { testbinary.Main(m) }

// memoryCap is on the server's writable memory, in KiB. Past it, Linux refuses more and the server dies.
const memoryCap = 1 << 20

const queue = `queue "default" {
  tenant_by = "meta.team"
  allocator "local" {
    cpu    = 1000
    memory = 1000
  }
}
`

type server struct {
	*testbinary.Agent
	t     *testing.T
	token string
}

func start(t *testing.T, limits string) *server {
	s := &server{Agent: testbinary.NewAgent(t), t: t}
	s.Configure(queue + "acl { enabled = true }\nlimits {\n" + limits + "\n}\n")
	cmd := exec.Command("/bin/sh", "-c", fmt.Sprintf(`ulimit -d %d && exec usher agent -config "$0"`, memoryCap), s.ConfigFile)
	cmd.Dir, cmd.Env = s.Dir, append(testbinary.Environ(), "TMPDIR="+s.Dir)
	s.Process = testbinary.Start(t, cmd)
	s.WaitFor("server started")
	s.token = strings.TrimSpace(s.MustRun("acl", "bootstrap"))
	s.Env = append(s.Env, "USHER_TOKEN="+s.token)
	t.Cleanup(func() {
		// A limit that the test reached may take a moment to clear.
		testbinary.Wait(t, "the server to serve on", func() bool { return s.call("GET /v1/queues", "").status == http.StatusOK })
		t.Logf("peak memory: %s", regexp.MustCompile(`VmHWM:\s*(.*)`).ReplaceAllString(regexp.MustCompile(`VmHWM:.*`).FindString(s.proc("status")), "$1"))
	})
	return s
}

// proc is empty where there is no /proc.
func (s *server) proc(name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.PID(), name))
	return string(text)
}

// processorTime is the server's own, so other work on the machine does not add to it.
func (s *server) processorTime() time.Duration { return processorTime(s.PID()) }

func processorTime(pid int) (total time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat)); len(fields) > 14 {
		for _, field := range fields[13:15] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return total
}

type answer struct {
	status     int
	body       string
	retryAfter string
}

func (s *server) dial() net.Conn {
	conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", s.HTTPPort))
	require.NoError(s.t, err)
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(testbinary.Patience)))
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func (s *server) head(route string, length int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nX-Nomad-Token: %s\r\nContent-Length: %d\r\n\r\n", route, s.token, length)
}

// call listens while it sends, as curl does, so that it hears an early refusal.
func (s *server) call(route, body string) answer {
	conn := s.dial()
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(s.head(route, len(body))), strings.NewReader(body)))
	}()
	return hear(conn)
}

// hear gives status 0 if the connection closes with no answer.
func hear(conn net.Conn) answer {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(body), response.Header.Get("Retry-After")}
}

func (a answer) is(t *testing.T, status int, says string) bool {
	t.Helper()
	return assert.Equal(t, status, a.status, "%.300s", a.body) &&
		assert.True(t, strings.Contains(a.body, says), "%.300q does not say %q", a.body, says) &&
		assert.Equal(t, status == http.StatusTooManyRequests, a.retryAfter != "")
}

type object = map[string]any

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func task(name string) object {
	return object{"Name": name, "Driver": "raw_exec", "Config": object{"command": "true"}, "Resources": object{"CPU": 10, "MemoryMB": 10}}
}

// job returns the body that registers a job, once change has had its way with the parts.
func job(id string, change func(job, group, task object)) string {
	t := task("task")
	g := object{"Name": "group", "Tasks": []any{t}}
	j := object{"ID": id, "Type": "batch", "TaskGroups": []any{g}}
	if change != nil {
		change(j, g, t)
	}
	return encode(object{"Job": j})
}

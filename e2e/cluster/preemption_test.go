//go:build e2e

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// borrower takes longer over saving its work than its kill_timeout of 0 would allow, and then will not go until it is killed.
const borrower = `job "borrower" {
  type = "batch"
  meta { team = "a" }
  group "g" {
    count = 4
    task "t" {
      driver       = "raw_exec"
      kill_signal  = "SIGUSR1"
      kill_timeout = "1ms"
      config {
        command = "/bin/bash"
        work_dir = %q
        args = ["-c", "trap 'echo told >> story; sleep 1; echo saved >> story' USR1; echo ran$USHER_PREEMPTIONS >> story; while :; do sleep 0.1; done"]
      }
      resources { cpu = 100 }
    }
  }
}`

func TestAGuaranteeIsReclaimedAndTheVictimsRunAgain(t *testing.T) {
	const minRuntime, grace = 2 * time.Second, 4 * time.Second
	for _, killLeader := range []bool{false, true} {
		t.Run(fmt.Sprint("kill_leader=", killLeader), func(t *testing.T) {
			t.Parallel()
			c := onLoopback(t).launch("", 4)
			write := func(name, text string) {
				require.NoError(t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
			}
			await := func(word string, count int) {
				testbinary.Wait(t, fmt.Sprint(count, " times ", word), func() bool {
					story, _ := os.ReadFile(filepath.Join(c.dir, "story"))
					return strings.Count(string(story), word+"\n") == count
				})
			}
			terms := fmt.Sprintf("preemption {\nmin_runtime = %q\ngrace = %q\n}\ntenant \"b\" {\nguarantee { memory = 600 }\n}\ntenant_by", minRuntime, grace)
			write("queue.hcl", strings.Replace(c.usher("queue", "show"), "tenant_by", terms, 1))
			c.usher("queue", "apply", "queue.hcl")
			write("borrower.hcl", fmt.Sprintf(borrower, c.dir))
			c.usher("job", "run", "-detach", "borrower.hcl")
			await("ran", 4)

			asked := time.Now()
			c.usher("run", "-name", "owed", "-meta", "team=b", "-count", "2", "--", "/bin/sh", "-c", fmt.Sprintf("cd %s; echo owed >> story; until [ -e gate ]; do sleep 0.1; done", c.dir))
			await("told", 2)
			if killLeader {
				c.leader().Kill()
			}
			await("owed", 2)
			t.Logf("min_runtime and grace are %v, and the guarantee was met in %v", minRuntime+grace, time.Since(asked).Round(time.Millisecond))
			await("saved", 2)
			require.Contains(t, c.usher("job", "explain", "borrower"), `preempted by job "owed" within the guarantee of tenant "b"`)

			write("gate", "")
			await("ran1", 2)
			await("told", 2)
			c.usher("job", "stop", "borrower")
			require.Contains(t, c.usher("queue", "history"), "guarantee")
		})
	}
}

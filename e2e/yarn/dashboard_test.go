//go:build e2e

package yarn_test

import (
	"testing"

	"github.com/usher/usher/e2e/chromium"
	"github.com/usher/usher/internal/testkit/testbinary"
)

func (c cluster) aFailureReachesTheJobsPage(t *testing.T) {
	agent := testbinary.StartAgent(t, queue("default", "yarn", c.settings()))
	agent.MustRun("run", "-detach", "-name", "broken", "--", "/bin/sh", "-c", `echo "began in $CONTAINER_ID"; echo "disk" "on fire" >&2; exit 7`)
	page := agent.Address() + "/ui/jobs/broken"
	chromium.Expect(t, page, map[string]string{"h1 .badge": "failed", ".card:has(.failure)": "exit code 7", ".failure": "disk on fire", ".log": "disk on fire"})
	chromium.Expect(t, page+"?log=stdout", map[string]string{".log": "began in container_"})
}

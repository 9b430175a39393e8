package jobspec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/api"
)

func TestOnlyTheFirstFaultsOfADispatchAreSpeltOut(t *testing.T) {
	meta := map[string]string{}
	for i := range maxMetaKeys {
		meta[fmt.Sprint("usher_", i)] = ""
	}
	require.Regexp(t, `^(meta "usher_\d+": .*\n){4}and 996 more$`, CheckDispatch(api.Dispatch{Meta: meta}).Error())
}

func TestAParentHasFewDependencies(t *testing.T) {
	waitingFor := func(jobs int, block string) error {
		ids := make([]string, jobs)
		for i := range ids {
			ids[i] = fmt.Sprint("shard-", i)
		}
		meta := fmt.Sprintf("meta = { usher_after = %q, usher_after_any = %q }\n", ids[0], strings.Join(ids[1:], ","))
		return faultsOf(jobText(meta+block, "", ""), Options{})
	}
	require.NoError(t, waitingFor(1000, ""))
	for _, block := range []string{"parameterized {}", `periodic { crons = ["@daily"] }`} {
		require.NoError(t, waitingFor(32, block))
		require.ErrorContains(t, waitingFor(33, block), "each child would wait for 33 jobs, and the limit is 32")
	}
}

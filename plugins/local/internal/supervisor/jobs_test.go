package supervisor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator"
)

func TestAJobIsDecodedOnceForEachGroup(t *testing.T) {
	const job = `{"TaskGroups": [{"Name": "a", "Tasks": [{"Name": "one"}]}, {"Name": "b", "Tasks": [{"Name": "two"}]}]}`
	var jobs recentJobs
	for group, task := range map[string]string{"a": "one", "b": "two"} {
		first, err := jobs.decode(&allocator.Allocation{Id: "first", Job: []byte(job), Group: group})
		require.NoError(t, err)
		second, err := jobs.decode(&allocator.Allocation{Id: "second", Job: []byte(job), Group: group})
		require.NoError(t, err)
		require.Same(t, first.Job, second.Job)
		require.Equal(t, "second", second.Allocation.Id)
		require.Equal(t, task, second.Group.Tasks[0].Name)
	}
}

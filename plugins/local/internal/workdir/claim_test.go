package workdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/usher/usher/plugins/allocator"
)

func TestClaimCutShortAnywhereKeepsItsLastWholeRecord(t *testing.T) {
	dir := newDir(t)
	journal := dir.Journal()
	claim, err := journal.Claim("a")
	require.NoError(t, err)
	require.NoError(t, claim.Save(Record{Status: &allocator.Status{State: allocator.State_STATE_RUNNING}}))
	_, err = journal.Claim("a")
	require.ErrorIs(t, err, fs.ErrExist)
	first, err := os.ReadFile(dir.join(running, "a"))
	require.NoError(t, err)
	require.NoError(t, claim.End(&allocator.Status{State: allocator.State_STATE_FAILED, Message: "two\nlines"}))
	_, err = journal.Claim("a")
	require.ErrorIs(t, err, fs.ErrExist)

	whole, err := os.ReadFile(dir.join(ended, "a"))
	require.NoError(t, err)
	for length := range len(whole) + 1 {
		want := allocator.State_STATE_PENDING
		if length >= len(whole)-1 { // A record is whole without its newline.
			want = allocator.State_STATE_FAILED
		} else if length >= len(first)-1 {
			want = allocator.State_STATE_RUNNING
		}
		require.Equal(t, want, parseRecord(whole[:length], "a").Status.State, "cut at %d", length)
	}
}

// A supervisor must read the claims of every earlier version.
func TestClaimFormat(t *testing.T) {
	record := parseRecord([]byte("\n"+`a {"status":{"allocationId":"a","state":"STATE_RUNNING","later":1},"processes":[{"pid":7,"born":"b"}]}`), "a")
	require.Equal(t, allocator.State_STATE_RUNNING, record.Status.State)
	require.Equal(t, 7, record.Processes[0].Pid)
}

func TestAClaimKeepsEveryFieldOfAStatus(t *testing.T) {
	task := &allocator.TaskStatus{
		Name: "main", StartedAt: timestamppb.New(time.Unix(1e9, 5)), FinishedAt: timestamppb.New(time.Unix(2e9, 0)), ExitCode: 137, Signal: 9,
		Message: "<é>\n", PeakMemoryBytes: 1<<53 + 1, CpuTime: durationpb.New(time.Hour + time.Microsecond),
	}
	status := &allocator.Status{
		AllocationId: "a", State: allocator.State_STATE_FAILED, Message: `"why"`, Details: map[string]string{"dir": "/d"},
		Tasks: []*allocator.TaskStatus{task, {Name: "untried"}},
	}
	for _, message := range []protoreflect.Message{status.ProtoReflect(), task.ProtoReflect()} {
		fields := message.Descriptor().Fields()
		for i := range fields.Len() {
			require.True(t, message.Has(fields.Get(i)), "set %s here, and in store", fields.Get(i).Name())
		}
	}
	dir := newDir(t)
	claim, err := dir.Journal().Claim("a")
	require.NoError(t, err)
	require.NoError(t, claim.End(status))
	record, err := dir.ReadClaim("a")
	require.NoError(t, err)
	require.Empty(t, cmp.Diff(status, record.Status, protocmp.Transform()))
}

func FuzzFileName(f *testing.F) {
	for _, text := range []string{"", ".", "..", "a/b", "a_b", "a\x00", "\xff", strings.Repeat("é", 300)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name := FileName(text)
		require.Regexp(t, `^[\w+-]{1,120}$`, name)
		require.True(t, filepath.IsLocal(name))
		require.NotEqual(t, name, FileName(text+"/"))
	})
}

package virtual

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/allocator"
	"github.com/usher/usher/plugins/internal/yarn/appmaster"
	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

const password = "simulated-token-password"

func TestNoCheckpointHoldsATokenOrItsKey(t *testing.T) {
	config := twoNodes
	config.Expiry, config.KeyLife = 10*time.Second, 31*time.Second
	u := newUsher(config)
	var committed strings.Builder
	u.onCommit = func(report *allocator.Report) { committed.Write(report.Checkpoint) }
	u.elect()
	j := u.run(t, 2*time.Minute)
	u.Run(time.Minute)
	u.failOver(time.Second)
	u.await(t, j, succeeded)

	_, key, _ := strings.Cut(u.Cluster.Applications[0].Host, "usher-")
	require.NotEmpty(t, key)
	require.Empty(t, u.Cluster.Applications[0].TrackingURL, "anyone can read that")
	require.NotContains(t, committed.String(), key)
	require.NotContains(t, committed.String(), password)
}

func TestTheKeyOfALeaderThatRegisteredFirstIsAdopted(t *testing.T) {
	u := newUsher(twoNodes)
	tamper(u, func(*protocol.RegisterResponse) { u.Cluster.Applications[0].Host = "usher-OTHER" })
	u.elect()
	j := u.run(t, time.Minute)
	u.failOver(time.Second)
	u.await(t, j, succeeded)
}

func TestACheckpointWithAClearTokenOpensAndIsSealed(t *testing.T) {
	for _, takesKey := range []bool{true, false} {
		u := newUsher(twoNodes)
		var token *protocol.Token
		deliver := u.Deliver
		u.Deliver = func(call protocol.Call) (proto.Message, error) {
			if request, ok := call.Request.(*protocol.AllocateRequest); ok {
				if token = call.Token; !takesKey {
					request.TrackingUrl = ""
				}
			}
			return deliver(call)
		}
		u.elect()
		j := u.run(t, 5*time.Minute)

		u.leader.Kill()
		u.Run(time.Second)
		saved := new(appmaster.Checkpoint)
		require.NoError(t, proto.Unmarshal(u.checkpoint, saved))
		saved.Format, saved.ClearToken, saved.SealedToken = 1, token, nil
		u.checkpoint, _ = proto.Marshal(saved)
		u.Cluster.Applications[0].Host = ""
		u.elect()
		u.Run(10 * time.Second)
		require.Equal(t, !takesKey, strings.Contains(string(u.checkpoint), password))

		u.failOver(time.Second)
		u.await(t, j, succeeded)
		require.Len(t, u.Cluster.Applications, 1)
	}
}

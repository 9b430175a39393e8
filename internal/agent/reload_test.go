package agent

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
	"github.com/usher/usher/internal/lib/ctxtime"
	"github.com/usher/usher/state"
)

func TestAReloadNeitherCutsALongRankingShortNorWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger, err := openLedger(filepath.Join(t.TempDir(), "queues.json"))
		require.NoError(t, err)
		rankings := 0
		a := &Agent{life: t.Context(), logger: hclog.NewNullLogger()}
		a.queues = &fileQueues{store: state.NewStore(nil), logger: a.logger, ledger: ledger, sharesTasks: true}
		a.queues.submit = func(ctx context.Context, command *state.Command) (*state.Result, error) {
			if command.GetApplyQueue() != nil {
				rankings++
				ctxtime.Sleep(ctx, time.Hour)
			}
			return &state.Result{}, ctx.Err()
		}

		began := time.Now()
		require.NoError(t, a.queues.accept(a.life, nil, config.Default()))
		require.NoError(t, a.reloadQueues())
		require.NoError(t, a.queues.accept(a.life, nil, config.Default()), "the next reload")
		require.Equal(t, reloadPatience, time.Since(began))
		a.background.Wait()
		require.Equal(t, 1, rankings)
		require.NotEmpty(t, ledger.digest("default"))
	})
}

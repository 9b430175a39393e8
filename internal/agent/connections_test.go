package agent

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/agent/config"
)

func TestAnAnswerThatIsNotReadIsGivenUp(t *testing.T) {
	g := newGate(nil, config.Default().Limits)
	g.stall = time.Millisecond
	ours, theirs := net.Pipe()
	defer theirs.Close()
	conn := g.count(ours)
	_, err := conn.Write([]byte("answer"))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, conn.Close())
	require.Zero(t, g.open)
	require.Empty(t, g.byAddress)
}

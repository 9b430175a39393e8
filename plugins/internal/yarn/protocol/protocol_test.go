package protocol

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestContainerNames(t *testing.T) {
	for name, id := range map[string]int64{
		"container_1798191617099_0002_01_000003":       3,
		"container_e17_1798191617099_12345_01_1000000": 17<<40 | 1_000_000,
	} {
		parsed, err := ParseContainerID(name)
		require.NoError(t, err)
		require.Equal(t, id, parsed.Id)
		require.Equal(t, name, parsed.Name())
	}
	for _, name := range []string{"", "container_1_2_3", "container_1_2_3_4/../x", "container_1_99999999999_1_1"} {
		_, err := ParseContainerID(name)
		require.ErrorContains(t, err, "not the name of a YARN container")
	}
}

func TestExceptionsAreKnownByTheirShortNames(t *testing.T) {
	err := fmt.Errorf("calling: %w", NewException("org.apache.hadoop.security.token.SecretManager$InvalidToken", "too\n old\n\tat org.apache.Frame"))
	require.EqualError(t, err, "calling: too old (InvalidToken)")
	require.True(t, Is(err, Standby, InvalidToken))
	require.False(t, Is(err, Standby))
	require.False(t, Says(err, "Frame"))
}

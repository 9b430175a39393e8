package weights

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/weights/weightspb"
)

// FuzzAnswers holds whatever a plugin sends to what the broker relies on.
func FuzzAnswers(f *testing.F) {
	for _, points := range [][]float64{{0, 1}, {-5, -1, 5, 3}, {0, 0, 0, 1}, {1, 0, 0, 1}, {0, math.NaN()}, {0, -math.MaxFloat64, 1, math.MaxFloat64}, {1}} {
		seed, err := (&weightspb.ScoreResponse{Answers: []*weightspb.Answer{{Points: points, AskAgainMs: 1}}}).MarshalVT()
		require.NoError(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		response := new(weightspb.ScoreResponse)
		if response.UnmarshalVT(wire) != nil {
			return
		}
		for _, from := range response.Answers {
			answer := decodeAnswer(from)
			require.GreaterOrEqual(t, int64(answer.AskAgain), int64(0))
			require.Equal(t, answer.Err == nil, len(answer.Curve) > 0, "a curve or an error")
			for i, point := range answer.Curve {
				require.True(t, point.Y >= 0 && point.Y <= 1, "factor %v", point.Y)
				require.GreaterOrEqual(t, point.X, answer.Curve[max(i-1, 0)].X)
			}
		}
	})
}

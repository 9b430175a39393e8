package indices_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/plugins/allocator/indices"
)

func TestPositionsAndIndicesAreInverses(t *testing.T) {
	list, err := indices.Parse("200, 1-3,10-25:10")
	require.NoError(t, err)
	require.Equal(t, "1-3,10-20:10,200", list.String())
	want := []int{1, 2, 3, 10, 20, 200}
	require.Equal(t, len(want), list.Len())
	var rebuilt indices.List
	for position, index := range want {
		require.Equal(t, index, list.At(position))
		require.Equal(t, position, list.Position(index))
		rebuilt = rebuilt.Append(index)
	}
	require.Equal(t, "1-3,10,20,200", rebuilt.String())
	require.Equal(t, -1, list.At(6))
	require.Equal(t, -1, list.Position(15))
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"": "is not an index", "1,,2": "is not an index", "-1": "is not an index", "1234567890": "up to 9 digits",
		"5-1": "5-1 runs backwards", "1-5:0": "step cannot be 0", "1-5,3": "1-5 and 3 overlap",
	} {
		_, err := indices.Parse(text)
		require.ErrorContains(t, err, want, text)
	}
}

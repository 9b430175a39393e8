package jobspec

import (
	"fmt"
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

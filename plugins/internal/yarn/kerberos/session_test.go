package kerberos

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"
)

const firstSequence = 7

var opened = time.Unix(1_700_000_000, 0).UTC()

func key(fill byte) types.EncryptionKey {
	return types.EncryptionKey{KeyType: keyTypes[0], KeyValue: bytes.Repeat([]byte{fill}, 32)}
}

func begun() *Session {
	return &Session{ticketKey: key(1), authenticator: types.Authenticator{CTime: opened, SubKey: key(2)}}
}

func confirmed() *Session { return &Session{key: key(2), received: firstSequence} }

// reply is a service's answer to an opening token of the given time.
func reply(t testing.TB, ticketKey types.EncryptionKey, at time.Time) []byte {
	encode := func(value any) []byte {
		encoded, err := asn1.Marshal(value)
		require.NoError(t, err)
		return encoded
	}
	proof := asn1tools.AddASNAppTag(encode(messages.EncAPRepPart{CTime: at, SequenceNumber: firstSequence}), asnAppTag.EncAPRepPart)
	sealed, err := crypto.GetEncryptedData(proof, ticketKey, keyusage.AP_REP_ENCPART, 0)
	require.NoError(t, err)
	body := asn1tools.AddASNAppTag(encode(messages.APRep{PVNO: 5, MsgType: msgtype.KRB_AP_REP, EncPart: sealed}), asnAppTag.APREP)
	return asn1tools.AddASNAppTag(slices.Concat(encode(gssapi.OIDKRB5.OID()), []byte{0x02, 0x00}, body), 0)
}

func fromService(t testing.TB, seal bool) []byte {
	token, err := confirmed().wrap([]byte("words"), seal, flagFromAcceptor, firstSequence, keyusage.GSSAPI_ACCEPTOR_SEAL)
	require.NoError(t, err)
	return token
}

func TestTheServiceMustProveItself(t *testing.T) {
	require.NoError(t, begun().Confirm(reply(t, key(1), opened)))
	require.ErrorIs(t, begun().Confirm(reply(t, key(9), opened)), errImpostor)
	require.ErrorIs(t, begun().Confirm(reply(t, key(1), opened.Add(-time.Second))), errImpostor)
}

func TestUnwrapTakesEachTokenOnceHoweverRotated(t *testing.T) {
	for _, seal := range []bool{false, true} {
		token := fromService(t, seal)
		rotated := slices.Concat(token[:headerSize], token[len(token)-5:], token[headerSize:len(token)-5])
		binary.BigEndian.PutUint16(rotated[6:], 5)
		for _, token := range [][]byte{token, rotated} {
			s := confirmed()
			message, err := s.Unwrap(token, seal)
			require.NoError(t, err)
			require.Equal(t, "words", string(message))
			_, err = s.Unwrap(token, seal)
			require.ErrorIs(t, err, errTampered)
			_, err = confirmed().Unwrap(token, !seal)
			require.ErrorIs(t, err, errTampered)
		}
	}
}

// FuzzTokens holds that no token panics, and that none gets other words accepted.
func FuzzTokens(f *testing.F) {
	f.Add(reply(f, key(1), opened), false)
	for _, seal := range []bool{false, true} {
		token := fromService(f, seal)
		for i := range token {
			changed := bytes.Clone(token)
			changed[i] ^= 1
			f.Add(changed, seal)
			f.Add(token[:i+1], seal)
		}
	}
	f.Fuzz(func(t *testing.T, token []byte, sealed bool) {
		_ = begun().Confirm(token)
		if message, err := confirmed().Unwrap(token, sealed); err == nil {
			require.Equal(t, "words", string(message))
		}
	})
}

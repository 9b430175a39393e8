package rpc

import (
	"bytes"
	"crypto/md5"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDigestTakesTheStrongestLevelThatBothAllow(t *testing.T) {
	const all = `nonce="n",qop="auth,auth-int,auth-conf",cipher="rc4,3des"`
	for _, c := range []struct{ allowed, challenge, qop, refusal string }{
		{allowed: "", challenge: all, qop: "auth-conf"},
		{allowed: "Authentication, integrity", challenge: all, qop: "auth-int"},
		{allowed: "", challenge: `nonce="n"`, qop: "auth"},
		{allowed: "privacy", challenge: `nonce="n",qop="auth"`, refusal: `is ["authentication"], and usher's rpc_protection is ["privacy"]`},
		{allowed: "", challenge: `nonce="n",qop="auth-conf",cipher="des,rc4-40"`, refusal: `offers only "des,rc4-40"`},
	} {
		allowed, err := ParseProtection(c.allowed)
		require.NoError(t, err)
		response, err := newDigest(nil, allowed...).respond(&Sasl_Offer{}, []byte(c.challenge))
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal)
		}
		require.Equal(t, c.qop, directives(response)["qop"])
	}
}

func TestKerberosTakesNoUnearnedSuccess(t *testing.T) {
	_, err := new(gssapi).finish(nil)
	require.ErrorContains(t, err, "ended the Kerberos exchange early")
}

var testSession = md5.Sum([]byte("session"))

// fromServer returns the bytes in which a server would send the pieces.
func fromServer(t testing.TB, private bool, pieces ...string) []byte {
	var wire bytes.Buffer
	server := newDigestLayer(testSession, private, toClient, toServer)
	for _, piece := range pieces {
		token, err := server.wrap([]byte(piece))
		require.NoError(t, err)
		require.NoError(t, writeFrame(&wire, &ResponseHeader{CallId: 1<<32 + saslCallID}, &Sasl{State: Sasl_STATE_WRAP.Enum(), Token: token}))
	}
	return wire.Bytes()
}

// accepted returns what a client reads before its first error.
func accepted(wire []byte, private bool) string {
	plain, _ := io.ReadAll(&protected{
		carrier: &conn{stream: bytes.NewBuffer(wire)},
		layer:   newDigestLayer(testSession, private, toServer, toClient),
	})
	return string(plain)
}

func TestProtectedStreamRefusesAReplay(t *testing.T) {
	for _, private := range []bool{false, true} {
		require.Equal(t, "six by, then more", accepted(fromServer(t, private, "six by", "", ", then more"), private))
		require.Equal(t, "once", accepted(bytes.Repeat(fromServer(t, private, "once"), 2), private))
	}
}

// FuzzProtectedStream holds that no change to the bytes gets other words accepted.
func FuzzProtectedStream(f *testing.F) {
	for _, private := range []bool{false, true} {
		wire := fromServer(f, private, "first", "second")
		f.Add(wire, private)
		f.Add(wire, !private)
		for i := 0; i < len(wire); i += 3 {
			changed := bytes.Clone(wire)
			changed[i] ^= 1
			f.Add(changed, private)
		}
	}
	f.Fuzz(func(t *testing.T, wire []byte, private bool) {
		require.Contains(t, []string{"", "first", "firstsecond"}, accepted(wire, private))
	})
}

package kerberos

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Session is the initiator's half of a GSS-API security context (RFC 4121).
// The library has the messages, but neither checks a reply nor encrypts.
type Session struct {
	ticketKey     types.EncryptionKey
	authenticator types.Authenticator

	key types.EncryptionKey
	// keyFlag is flagAcceptorKey if the service chose the key.
	keyFlag        byte
	sent, received uint64
}

// Begin returns a session with a service, such as "rm/host", and the token that opens it.
func (l *Login) Begin(service string) (*Session, []byte, error) {
	t, err := l.ticketFor(service)
	if err != nil {
		return nil, nil, err
	}
	authenticator, err := types.NewAuthenticator(l.Principal.Realm, l.Principal.components())
	if err == nil {
		err = authenticator.GenerateSeqNumberAndSubKey(t.key.KeyType, len(t.key.KeyValue))
	}
	if err != nil {
		return nil, nil, err
	}
	authenticator.SeqNumber &= 1<<30 - 1 // Java counts in a signed 32 bits.

	// This "checksum" is the length of the channel bindings, none of them, and what we ask for.
	wishes := make([]byte, 24)
	binary.LittleEndian.PutUint32(wishes, 16)
	binary.LittleEndian.PutUint32(wishes[20:],
		gssapi.ContextFlagMutual|gssapi.ContextFlagReplay|gssapi.ContextFlagSequence|gssapi.ContextFlagConf|gssapi.ContextFlagInteg)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: wishes}

	request, err := messages.NewAPReq(t.Ticket, t.key, authenticator)
	if err != nil {
		return nil, nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	body, err := request.Marshal()
	if err != nil {
		return nil, nil, err
	}
	mechanism, err := asn1.Marshal(gssapi.OIDKRB5.OID())
	token := asn1tools.AddASNAppTag(slices.Concat(mechanism, []byte{0x01, 0x00}, body), 0)
	return &Session{ticketKey: t.key, authenticator: authenticator}, token, err
}

var errImpostor = errors.New("the server could not prove that it holds its principal's key")

// Confirm checks the service's reply to the opening token. Only then can messages be wrapped.
func (s *Session) Confirm(reply []byte) error {
	var token spnego.KRB5Token
	if token.Unmarshal(reply) != nil || !token.IsAPRep() {
		return errImpostor
	}
	var proof messages.EncAPRepPart
	plain, err := decrypt(s.ticketKey, token.APRep.EncPart.Cipher, keyusage.AP_REP_ENCPART)
	if err != nil || proof.Unmarshal(plain) != nil || proof.CTime.Unix() != s.authenticator.CTime.Unix() || proof.Cusec != s.authenticator.Cusec {
		return errImpostor
	}
	s.key, s.sent, s.received = s.authenticator.SubKey, uint64(s.authenticator.SeqNumber), uint64(uint32(proof.SequenceNumber))
	if len(proof.Subkey.KeyValue) > 0 {
		s.key, s.keyFlag = proof.Subkey, flagAcceptorKey
	}
	if !slices.Contains(keyTypes, s.key.KeyType) {
		return fmt.Errorf("the session's key is of encryption type %d, and usher needs AES", s.key.KeyType)
	}
	return nil
}

func decrypt(key types.EncryptionKey, sealed []byte, usage uint32) ([]byte, error) {
	if len(sealed) < confounderSize+checksumSize { // The library would panic.
		return nil, errTampered
	}
	return crypto.DecryptMessage(sealed, key, usage)
}

// Negotiate returns the Authorization header for one request to a web server (RFC 4559).
func (l *Login) Negotiate(host string) (string, error) {
	_, opening, err := l.Begin("HTTP/" + host)
	if err != nil {
		return "", err
	}
	token := spnego.SPNEGOToken{Init: true, NegTokenInit: spnego.NegTokenInit{
		MechTypes: []asn1.ObjectIdentifier{gssapi.OIDKRB5.OID()}, MechTokenBytes: opening,
	}}
	encoded, err := token.Marshal()
	return "Negotiate " + base64.StdEncoding.EncodeToString(encoded), err
}

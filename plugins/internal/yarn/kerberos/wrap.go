package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
)

// The wrap token of RFC 4121, 4.2.6.2, with the sizes that AES gives it.
const (
	flagFromAcceptor = 1 << iota
	flagSealed
	flagAcceptorKey

	headerSize     = 16
	confounderSize = 16
	checksumSize   = 12
)

var errTampered = errors.New("a message from the server failed its Kerberos integrity check")

// header is a token's header as it is signed: with no rotation.
func header(flags byte, extra uint16, sequence uint64) []byte {
	h := binary.BigEndian.AppendUint16([]byte{0x05, 0x04, flags, 0xFF}, extra)
	return binary.BigEndian.AppendUint64(append(h, 0, 0), sequence)
}

// Wrap signs the next message to the service, and with seal also encrypts it.
func (s *Session) Wrap(message []byte, seal bool) ([]byte, error) {
	s.sent++
	return s.wrap(message, seal, s.keyFlag, s.sent-1, keyusage.GSSAPI_INITIATOR_SEAL)
}

func (s *Session) wrap(message []byte, seal bool, flags byte, sequence uint64, usage uint32) ([]byte, error) {
	cipher, err := crypto.GetEtype(s.key.KeyType)
	if err != nil {
		return nil, err
	}
	if seal {
		h := header(flags|flagSealed, 0, sequence)
		_, sealed, err := cipher.EncryptMessage(s.key.KeyValue, slices.Concat(message, h), usage)
		return append(h, sealed...), err
	}
	checksum, err := cipher.GetChecksumHash(s.key.KeyValue, slices.Concat(message, header(flags, 0, sequence)), usage)
	return slices.Concat(header(flags, checksumSize, sequence), message, checksum), err
}

// Unwrap checks the next message from the service, which must be sealed or not, as agreed.
func (s *Session) Unwrap(token []byte, sealed bool) ([]byte, error) {
	if len(token) < headerSize+checksumSize {
		return nil, errTampered
	}
	flags, sequence := s.keyFlag|flagFromAcceptor, s.received
	s.received++
	if sealed {
		flags |= flagSealed
	}
	extra, body := binary.BigEndian.Uint16(token[4:]), token[headerSize:]
	want := header(flags, extra, sequence)
	if !bytes.Equal(token[:6], want[:6]) || !bytes.Equal(token[8:headerSize], want[8:]) {
		return nil, errTampered
	}
	rotation := int(binary.BigEndian.Uint16(token[6:])) % len(body)
	body = slices.Concat(body[rotation:], body[:rotation])

	if sealed {
		plain, err := decrypt(s.key, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
		padded, ok := bytes.CutSuffix(plain, want)
		if err != nil || !ok || len(padded) < int(extra) {
			return nil, errTampered
		}
		return padded[:len(padded)-int(extra)], nil
	}
	cipher, err := crypto.GetEtype(s.key.KeyType)
	if err != nil {
		return nil, err
	}
	message, checksum := body[:len(body)-checksumSize], body[len(body)-checksumSize:]
	signed := slices.Concat(message, header(flags, 0, sequence))
	if extra != checksumSize || !cipher.VerifyChecksum(s.key.KeyValue, signed, checksum, keyusage.GSSAPI_ACCEPTOR_SEAL) {
		return nil, errTampered
	}
	return message, nil
}

package rpc

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"slices"
)

// The security layer of RFC 2831, 2.3 and 2.4. Its best cipher is triple DES,
// and Hadoop's tokens have no other layer.
const (
	digestCipher = "3des"
	macSize      = 10
	trailerSize  = 6

	toServer = "client-to-server"
	toClient = "server-to-client"
)

var errTampered = errors.New("a message from the server failed its DIGEST-MD5 integrity check")

type digestLayer struct{ out, in direction }

type direction struct {
	signingKey [md5.Size]byte
	sequence   uint32
	// chain runs on from one message to the next. It is nil without privacy.
	chain cipher.BlockMode
}

func newDigestLayer(session [md5.Size]byte, private bool, out, in string) *digestLayer {
	derive := func(way string, mode func(cipher.Block, []byte) cipher.BlockMode) direction {
		d := direction{signingKey: md5.Sum([]byte(string(session[:]) + "Digest session key to " + way + " signing key magic constant"))}
		if private {
			key := md5.Sum([]byte(string(session[:]) + "Digest H(A1) to " + way + " sealing key magic constant"))
			first, second := desKey(key[:7]), desKey(key[7:14])
			block, _ := des.NewTripleDESCipher(slices.Concat(first, second, first)) // Only a wrong size fails.
			d.chain = mode(block, key[8:])
		}
		return d
	}
	return &digestLayer{out: derive(out, cipher.NewCBCEncrypter), in: derive(in, cipher.NewCBCDecrypter)}
}

// desKey spreads 56 bits over eight bytes, whose lowest bits DES ignores.
func desKey(seven []byte) []byte {
	bits := binary.BigEndian.Uint64(slices.Concat(seven, []byte{0}))
	key := make([]byte, 8)
	for i := range key {
		key[i] = byte(bits << (7 * i) >> 56)
	}
	return key
}

// sign returns what follows the next message.
func (d *direction) sign(message []byte) (mac, trailer []byte) {
	trailer = binary.BigEndian.AppendUint32([]byte{0, 1}, d.sequence)
	d.sequence++
	hash := hmac.New(md5.New, d.signingKey[:])
	hash.Write(trailer[2:])
	hash.Write(message)
	return hash.Sum(nil)[:macSize], trailer
}

func (l *digestLayer) wrap(message []byte) ([]byte, error) {
	mac, trailer := l.out.sign(message)
	if l.out.chain == nil {
		return slices.Concat(message, mac, trailer), nil
	}
	padding := des.BlockSize - (len(message)+macSize)%des.BlockSize
	body := slices.Concat(message, bytes.Repeat([]byte{byte(padding)}, padding), mac)
	l.out.chain.CryptBlocks(body, body)
	return append(body, trailer...), nil
}

func (l *digestLayer) unwrap(token []byte) ([]byte, error) {
	size := len(token) - trailerSize
	if size < macSize || l.in.chain != nil && size%des.BlockSize != 0 {
		return nil, errTampered
	}
	body, end := slices.Clone(token[:size]), size-macSize
	padded := true
	if l.in.chain != nil {
		l.in.chain.CryptBlocks(body, body)
		padding := min(max(int(body[end-1]), 1), des.BlockSize, end)
		padded = bytes.HasSuffix(body[:end], bytes.Repeat([]byte{byte(padding)}, padding))
		end -= padding
	}
	mac, trailer := l.in.sign(body[:end])
	if !hmac.Equal(mac, body[size-macSize:]) || !bytes.Equal(trailer, token[size:]) || !padded {
		return nil, errTampered
	}
	return body[:end], nil
}

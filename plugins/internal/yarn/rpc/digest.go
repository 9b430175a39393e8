package rpc

import (
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// digest is the DIGEST-MD5 mechanism of RFC 2831, which Hadoop uses for tokens.
type digest struct {
	user, password string
	clientNonce    string
	// proof is what the server must answer, to show that it knows the password.
	proof string

	allowed []Protection
	layer   layer
}

func newDigest(token *protocol.Token, allowed ...Protection) *digest {
	return &digest{
		user:        base64.StdEncoding.EncodeToString(token.GetIdentifier()),
		password:    base64.StdEncoding.EncodeToString(token.GetPassword()),
		clientNonce: rand.Text(),
		allowed:     allowed,
	}
}

func (*digest) name() string { return "TOKEN/DIGEST-MD5" }

func (d *digest) respond(offer *Sasl_Offer, challenge []byte) ([]byte, error) {
	fields := directives(challenge)
	realm, nonce := fields["realm"], fields["nonce"]
	if nonce == "" {
		return nil, errors.New("the DIGEST-MD5 challenge has no nonce")
	}
	chosen, err := agree(d.allowed, func(l level) bool { return lists(cmp.Or(fields["qop"], "auth"), l.digestQOP) })
	if err != nil {
		return nil, err
	}
	terms := "qop=" + chosen.digestQOP
	if chosen.name == Privacy {
		if !lists(fields["cipher"], digestCipher) {
			return nil, fmt.Errorf("usher encrypts with %s under a token, but Hadoop offers only %q", digestCipher, fields["cipher"])
		}
		terms += ",cipher=" + digestCipher
	}

	uri := offer.GetProtocol() + "/" + offer.GetServerId()
	secret := md5.Sum([]byte(d.user + ":" + realm + ":" + d.password))
	session := md5.Sum([]byte(string(secret[:]) + ":" + nonce + ":" + d.clientNonce))
	signedURI := uri
	if chosen.name != Authentication {
		signedURI += ":" + strings.Repeat("0", 32)
		d.layer = newDigestLayer(session, chosen.name == Privacy, toServer, toClient)
	}
	sign := func(action string) string {
		signed := fmt.Sprintf("%x:%s:00000001:%s:%s:%x", session, nonce, d.clientNonce, chosen.digestQOP, md5.Sum([]byte(action+":"+signedURI)))
		return fmt.Sprintf("%x", md5.Sum([]byte(signed)))
	}
	d.proof = sign("")
	return fmt.Appendf(nil, "charset=utf-8,username=%q,realm=%q,nonce=%q,nc=00000001,cnonce=%q,digest-uri=%q,response=%s,%s",
		d.user, realm, nonce, d.clientNonce, uri, sign("AUTHENTICATE"), terms), nil
}

func (d *digest) finish(proof []byte) (layer, error) {
	if subtle.ConstantTimeCompare([]byte(directives(proof)["rspauth"]), []byte(d.proof)) != 1 {
		return nil, errors.New("the server could not prove that it issued the token")
	}
	return d.layer, nil
}

func lists(list, word string) bool {
	return slices.Contains(strings.Split(strings.ReplaceAll(list, " ", ""), ","), word)
}

var directive = regexp.MustCompile(`([\w-]+)=(?:"([^"]*)"|([^,]*))`)

func directives(text []byte) map[string]string {
	fields := map[string]string{}
	for _, match := range directive.FindAllStringSubmatch(string(text), 32) {
		fields[match[1]] = match[2] + match[3]
	}
	return fields
}

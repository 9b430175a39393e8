package rpc

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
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
}

func newDigest(token *protocol.Token) *digest {
	return &digest{
		user:        base64.StdEncoding.EncodeToString(token.GetIdentifier()),
		password:    base64.StdEncoding.EncodeToString(token.GetPassword()),
		clientNonce: rand.Text(),
	}
}

func (*digest) name() string { return "TOKEN/DIGEST-MD5" }

func (d *digest) respond(offer *Sasl_Offer, challenge []byte) ([]byte, error) {
	fields := directives(challenge)
	realm, nonce := fields["realm"], fields["nonce"]
	if nonce == "" {
		return nil, errors.New("the DIGEST-MD5 challenge has no nonce")
	}
	if qop, ok := fields["qop"]; ok && !slices.Contains(strings.Split(strings.ReplaceAll(qop, " ", ""), ","), "auth") {
		return nil, fmt.Errorf("the cluster requires SASL protection %q, and usher supports only hadoop.rpc.protection = authentication", qop)
	}

	uri := offer.GetProtocol() + "/" + offer.GetServerId()
	secret := md5.Sum([]byte(d.user + ":" + realm + ":" + d.password))
	session := md5.Sum([]byte(string(secret[:]) + ":" + nonce + ":" + d.clientNonce))
	sign := func(action string) string {
		signed := fmt.Sprintf("%x:%s:00000001:%s:auth:%x", session, nonce, d.clientNonce, md5.Sum([]byte(action+":"+uri)))
		return fmt.Sprintf("%x", md5.Sum([]byte(signed)))
	}
	d.proof = sign("")
	return fmt.Appendf(nil, "charset=utf-8,username=%q,realm=%q,nonce=%q,nc=00000001,cnonce=%q,digest-uri=%q,response=%s,qop=auth",
		d.user, realm, nonce, d.clientNonce, uri, sign("AUTHENTICATE")), nil
}

func (d *digest) finish(proof []byte, stream io.ReadWriter) (io.ReadWriter, error) {
	if subtle.ConstantTimeCompare([]byte(directives(proof)["rspauth"]), []byte(d.proof)) != 1 {
		return stream, errors.New("the server could not prove that it issued the token")
	}
	return stream, nil
}

var directive = regexp.MustCompile(`([\w-]+)=(?:"([^"]*)"|([^,]*))`)

func directives(text []byte) map[string]string {
	fields := map[string]string{}
	for _, match := range directive.FindAllStringSubmatch(string(text), 32) {
		fields[match[1]] = match[2] + match[3]
	}
	return fields
}

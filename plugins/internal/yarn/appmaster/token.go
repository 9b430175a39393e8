package appmaster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/usher/usher/plugins/internal/yarn/protocol"
)

// What comes before the key, in the two places where the ResourceManager may hold it.
const (
	keyHost = "usher-"
	keyURL  = "about:blank#usher-"
)

// credential is the application's token, which the checkpoint holds only sealed,
// since checkpoints go into backups.
//
// The ResourceManager hands a token out only until the master registers, and
// usher's servers share no secret. So the key is left with the ResourceManager,
// as the master's host name, which it shows to those who may view the application.
// Neither the key nor a backup is of any use alone.
//
// An application from format 1 has registered with no key, and can change only its tracking URL.
type credential struct {
	token *protocol.Token
	key   string
	// keyHeld is whether the ResourceManager has shown the key since we registered.
	keyHeld bool
}

// keyIn returns the key that a report shows, if any, and whether that can no longer change.
func keyIn(report *protocol.ApplicationReport) (key string, settled bool) {
	if key, ours := strings.CutPrefix(report.GetHost(), keyHost); ours {
		return key, true
	}
	if key, ours := strings.CutPrefix(report.GetTrackingUrl(), keyURL); ours {
		return key, false
	}
	return "", false
}

func cipherFor(key string) cipher.AEAD {
	// Neither can fail with a key of this size.
	digest := sha256.Sum256([]byte(key))
	block, _ := aes.NewCipher(digest[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// keepToken takes a token that the ResourceManager has just given out.
func (m *Master) keepToken(token *protocol.Token) {
	m.token, m.outbox.checkpoint = token, true
	if m.key == "" {
		m.key = rand.Text()
	}
	if m.saved.ClearToken != nil {
		m.saved.ClearToken = token
		return
	}
	plain, _ := proto.Marshal(token) // It was decoded.
	m.saved.SealedToken = cipherFor(m.key).Seal(nil, nil, plain, nil)
}

// unseal reports whether the report's key opens the checkpoint's token, and if so keeps both.
func (m *Master) unseal(report *protocol.ApplicationReport) bool {
	key, _ := keyIn(report)
	plain, err := cipherFor(key).Open(nil, nil, m.saved.SealedToken, nil)
	token := new(protocol.Token)
	if err != nil || proto.Unmarshal(plain, token) != nil {
		return false
	}
	m.credential = credential{token: token, key: key}
	return true
}

// checkKey seals the token under the key that the ResourceManager is seen to
// hold, which is another leader's if that one's registration came first.
func (m *Master) checkKey() {
	application := m.saved.Application
	call := &Call{Call: protocol.Call{Request: &protocol.ReportRequest{Application: application}}}
	call.answer = func(response proto.Message, err error) {
		if err != nil || m.saved.Application != application {
			return
		}
		if key, settled := keyIn(response.(*protocol.ReportResponse).GetReport()); settled || key == m.key {
			m.key, m.keyHeld, m.saved.ClearToken = key, true, nil
			m.keepToken(m.token)
		}
	}
	m.calls = append(m.calls, call)
}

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

// keyURL is what comes before the key in the application's tracking URL.
const keyURL = "about:blank#usher-"

// credential is the application's token, which the checkpoint holds only sealed,
// since checkpoints go into backups.
//
// The ResourceManager hands a token out only until the master registers, and
// usher's servers share no secret. So the key is left with the ResourceManager,
// as the tracking URL, which it shows to those who may view the application.
// Neither the key nor a backup is of any use alone.
type credential struct {
	token *protocol.Token
	key   string
}

func keyIn(report *protocol.ApplicationReport) string {
	if key, ours := strings.CutPrefix(report.GetTrackingUrl(), keyURL); ours {
		return key
	}
	return ""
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

// unseal reports whether the key opens the checkpoint's token, and if so keeps both.
func (m *Master) unseal(key string) bool {
	plain, err := cipherFor(key).Open(nil, nil, m.saved.SealedToken, nil)
	token := new(protocol.Token)
	if err != nil || proto.Unmarshal(plain, token) != nil {
		return false
	}
	m.credential = credential{token, key}
	return true
}

// sealClearToken seals the token of a format 1 checkpoint, once the ResourceManager is seen to hold the key.
func (m *Master) sealClearToken(report *protocol.ApplicationReport) {
	if m.saved.ClearToken != nil && keyIn(report) == m.key {
		m.saved.ClearToken = nil
		m.keepToken(m.token)
	}
}

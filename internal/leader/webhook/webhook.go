// Package webhook posts a notification to its receiver, as signed JSON that Slack's incoming webhooks take too.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/usher/usher/state"
)

const timeout = 10 * time.Second

// ErrRejected says that the receiver will never take this notification, though it may take others.
var ErrRejected = errors.New("the receiver rejected it")

// Receiver is where notifications go. Both fields are secrets.
type Receiver struct{ URL, Secret string }

type payload struct {
	// Text is what Slack shows. With Markdown off, and its three escapes, no job can mention anyone or make a link.
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`

	ID        string    `json:"id"`
	Event     string    `json:"event"`
	Time      time.Time `json:"time"`
	Queue     string    `json:"queue,omitempty"`
	Tenant    string    `json:"tenant,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	Job       string    `json:"job,omitempty"`
	Owner     string    `json:"owner,omitempty"`
	Outcome   string    `json:"outcome,omitempty"`
	ExitCode  int32     `json:"exit_code,omitempty"`
}

var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// A redirect could carry the signed body to another host.
var client = &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Post delivers one notification. Its error never holds the URL.
func (r Receiver) Post(ctx context.Context, n *state.Notification) error {
	p := payload{
		Text: slackText.Replace(n.Text), ID: fmt.Sprintf("%d-%d", n.EventTime, n.Sequence), Event: n.Event, Time: time.Unix(0, n.EventTime).UTC(),
		Queue: n.Queue, Tenant: n.Tenant, Namespace: n.Namespace, Job: n.JobId, Owner: n.Owner, ExitCode: n.ExitCode,
	}
	if n.Outcome != state.Job_UNFINISHED {
		p.Outcome = strings.ReplaceAll(strings.ToLower(n.Outcome.String()), "_", "-")
	}
	body, _ := json.Marshal(p) // It holds only text, numbers and a time in range.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	sent := strconv.FormatInt(time.Now().Unix(), 10)
	signature := hmac.New(sha256.New, []byte(cmp.Or(r.Secret, r.URL)))
	fmt.Fprintf(signature, "%s.%s", sent, body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Usher-Timestamp", sent)
	request.Header.Set("X-Usher-Signature", fmt.Sprintf("sha256=%x", signature.Sum(nil)))

	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4096) // So that the connection can be used again.
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with status %d", ErrRejected, status)
	default:
		return fmt.Errorf("the receiver answered with status %d", status)
	}
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

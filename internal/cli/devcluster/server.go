package devcluster

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"time"
)

// Server is one of them.
type Server struct {
	Name, URL string

	raftAddress, configFile string
	process                 *os.Process
	lifeline                io.Closer
	exited                  chan struct{}
}

// PID returns the ID of the server's latest process.
func (s *Server) PID() int { return s.process.Pid }

// Running reports whether that process has yet to exit.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

func (s *Server) leads(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/v1/status/leader", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var leader string
	return json.NewDecoder(response.Body).Decode(&leader) == nil && leader == s.raftAddress
}

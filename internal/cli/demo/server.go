package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/usher/usher/api"
	"github.com/usher/usher/internal/agent"
	"github.com/usher/usher/internal/agent/config"
)

// server is a throwaway server on free loopback ports.
type server struct {
	dir    string
	agent  *agent.Agent
	client *api.Client
}

func startServer(queues string) (*server, error) {
	dir, err := os.MkdirTemp("", "usher-demo-")
	if err != nil {
		return nil, fmt.Errorf("the demo needs a temporary directory: %w; set TMPDIR to one that you can write to", err)
	}
	s := &server{dir: dir}
	if err := s.start(queues); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *server) start(queues string) error {
	file := filepath.Join(s.dir, "demo.hcl")
	if err := os.WriteFile(file, []byte(queues), 0o600); err != nil {
		return err
	}
	settings := config.Dev()
	settings.DataDir, settings.Ports = filepath.Join(s.dir, "data"), config.Ports{}
	err := settings.Load(file)
	if err == nil {
		s.agent, err = agent.Start(settings, agent.Options{LogOutput: io.Discard, Dev: true})
	}
	if err == nil {
		s.client, err = api.NewClient(api.Config{Address: s.agent.HTTPAddress()})
	}
	return err
}

func (s *server) close() error {
	if s.client != nil {
		s.client.Close()
	}
	var err error
	if s.agent != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		err = s.agent.Shutdown(ctx)
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// Package rogue is a weight plugin for tests that misbehaves on demand. When it
// behaves, a job's factor is the number in its "factor" meta key.
package rogue

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/usher/usher/plugins/base"
	"github.com/usher/usher/plugins/weights/weightspb"
)

// Mode is a way to behave.
type Mode string

// Modes that take effect at launch.
const (
	Chatty     Mode = "chatty"      // prints before the handshake
	Silent     Mode = "silent"      // never shakes hands
	Stillborn  Mode = "stillborn"   // exits before the handshake
	FromFuture Mode = "from-future" // speaks only protocol 99
	Clingy     Mode = "clingy"      // does not watch for its parent's death
)

// Modes that take effect at the next call, or at any about a job that names one in its "provoke" meta key.
const (
	Behave   Mode = "behave"
	Crash    Mode = "crash"
	Hang     Mode = "hang"
	Flood    Mode = "flood"
	NaN      Mode = "nan"
	Infinite Mode = "infinite"
	Unsorted Mode = "unsorted"
	Empty    Mode = "empty"
	Long     Mode = "long"     // a curve of too many points
	Enormous Mode = "enormous" // a reply of too many bytes
	Miscount Mode = "miscount"
	Fickle   Mode = "fickle"   // a different factor each time
	Loud     Mode = "loud"     // a factor of 50
	Slow     Mode = "slow"     // 100 ms a call
	Plodding Mode = "plodding" // 80 ms a job
)

const homeFlag = "-rogue-home="

// Plugin is an installed rogue.
type Plugin struct {
	// Path is its executable.
	Path string
	home string
}

// Install puts the running test binary in dir as a well-behaved weight plugin.
// The binary's TestMain must call Serve.
func Install(t testing.TB, dir, name string) Plugin {
	p := Plugin{Path: filepath.Join(dir, "usher-weight-"+name), home: t.TempDir()}
	p.Set(t, Behave)
	p.Release(t, "1")
	return p
}

// Release replaces the executable with one that reports this version.
func (p Plugin) Release(t testing.TB, version string) {
	self, err := os.Executable()
	require.NoError(t, err)
	// A child writes the file: one that this process held open while another test
	// forked could not be executed.
	write := exec.Command("sh", "-c", `cat > "$0.new" && chmod +x "$0.new" && mv "$0.new" "$0"`, p.Path)
	write.Stdin = strings.NewReader(fmt.Sprintf("#!/bin/sh\nexec '%s' %s'%s/' '%s' \"$@\"\n", self, homeFlag, p.home, version))
	require.NoError(t, write.Run())
}

// Set changes how the plugin behaves, in its running processes too.
func (p Plugin) Set(t testing.TB, mode Mode) {
	require.NoError(t, os.WriteFile(p.home+"/next", []byte(mode), 0o600))
	require.NoError(t, os.Rename(p.home+"/next", p.home+"/mode"))
}

// Alive counts the plugin's running processes, and the child that each starts.
func (p Plugin) Alive(t testing.TB) int {
	table, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	require.NoError(t, err)
	return strings.Count(string(table), p.home+"/")
}

// Serve takes over the process if it was launched as the plugin.
func Serve() {
	if len(os.Args) < 3 || !strings.HasPrefix(os.Args[1], homeFlag) {
		return
	}
	s := &server{home: strings.TrimPrefix(os.Args[1], homeFlag)}
	version := 1
	switch s.mode() {
	case Chatty:
		fmt.Println("hello from init")
	case Silent:
		time.Sleep(time.Hour)
	case Stillborn:
		fmt.Fprint(os.Stderr, "starting\nno licence file") // Last words may lack a newline.
		os.Exit(3)
	case FromFuture:
		version = 99
	case Clingy:
		os.Stdin, _ = os.Open(os.DevNull)
	}
	base.Serve(base.Weight, base.Protocols{version: func(r grpc.ServiceRegistrar) { weightspb.RegisterWeightServer(r, s) }})
}

type server struct {
	weightspb.UnimplementedWeightServer
	home string
}

func (s *server) mode() Mode {
	mode, _ := os.ReadFile(s.home + "/mode")
	return Mode(mode)
}

func (s *server) Configure(context.Context, *weightspb.ConfigureRequest) (*weightspb.ConfigureResponse, error) {
	return &weightspb.ConfigureResponse{Scope: weightspb.Scope_SCOPE_JOB, Version: os.Args[2]}, nil
}

func (s *server) ScoreJobs(_ context.Context, request *weightspb.ScoreJobsRequest) (*weightspb.ScoreResponse, error) {
	mode := s.mode()
	for _, job := range request.Jobs {
		mode = cmp.Or(Mode(job.Meta["provoke"]), mode)
	}
	switch mode {
	case Crash:
		s.leaveChild()
		panic("out of cheese")
	case Hang:
		s.leaveChild()
		time.Sleep(time.Hour)
	case Flood:
		_, _ = stderr.WriteString(strings.Repeat("all work and no play\n", 200_000) + strings.Repeat("x", 4<<20) + "\n")
	case Slow:
		time.Sleep(100 * time.Millisecond)
	case Plodding:
		time.Sleep(time.Duration(len(request.Jobs)) * 80 * time.Millisecond)
	case Miscount:
		return &weightspb.ScoreResponse{}, nil
	}
	response := &weightspb.ScoreResponse{}
	for _, job := range request.Jobs {
		answer := &weightspb.Answer{Points: points(mode, job)}
		switch job.Meta["say"] {
		case "again":
			answer.AskAgainMs = 1
		case "batch":
			answer.Reason = strconv.Itoa(request.SizeVT())
		case "launch":
			answer.Reason = fmt.Sprint(os.Args[3:], " A=", os.Getenv("A"), " SECRET=", os.Getenv("SECRET"))
		case "aloud":
			fmt.Println("to stdout")
			fmt.Fprintln(stderr, "[WARN] to \x1b[2Jstderr")
			answer.Reason = "two\nlines\x1b[2J" + strings.Repeat("é", 1000)
		}
		response.Answers = append(response.Answers, answer)
	}
	if mode == Enormous {
		response.Answers[0].Points = make([]float64, 1<<20)
	}
	return response, nil
}

// stderr is the real one, which serving replaces.
var stderr = os.Stderr

// leaveChild starts a process that holds the plugin's pipes, as a careless plugin would.
func (s *server) leaveChild() {
	child := exec.Command("sh", "-c", "sleep 300; :", s.home+"/child")
	child.Stderr = stderr
	_ = child.Start()
}

func points(mode Mode, job *weightspb.Job) []float64 {
	switch mode {
	case NaN:
		return []float64{0, math.NaN()}
	case Infinite:
		return []float64{math.Inf(1), 1}
	case Unsorted:
		return []float64{10, 0, 5, 1}
	case Empty:
		return nil
	case Long:
		return make([]float64, 20_000)
	case Fickle:
		return []float64{0, float64(time.Now().Nanosecond()) / 1e9}
	case Loud:
		return []float64{0, 50}
	}
	factor, _ := strconv.ParseFloat(job.Meta["factor"], 64)
	return []float64{0, factor}
}

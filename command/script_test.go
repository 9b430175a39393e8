package command_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/usher/usher/internal/testkit/testbinary"
)

// TestScripts types the commands in testdata/script. A script that holds a file
// named server.hcl has a server of its own, with that config. Beside testscript's
// own commands there are:
//
//	usher ARG...             runs usher
//	exits CODE ARG...        runs usher, which must exit with CODE
//	eventually REGEXP ARG... runs usher until its standard output matches
//	capture NAME             keeps the last standard output in $NAME
//	write FILE TEXT          writes TEXT, with Go's escapes, to FILE
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:   "testdata/script",
		Setup: setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"usher": func(ts *testscript.TestScript, mustFail bool, args []string) {
				if mustFail {
					expectExit(ts, 1, args)
				} else {
					expectExit(ts, 0, args)
				}
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code, err := strconv.Atoi(args[0])
				ts.Check(err)
				expectExit(ts, code, args[1:])
			},
			"eventually": eventually,
			"write": func(ts *testscript.TestScript, _ bool, args []string) {
				text, err := strconv.Unquote(`"` + args[1] + `"`)
				ts.Check(err)
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o644))
			},
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
		},
	})
}

func setUpScript(env *testscript.Env) error {
	t := env.T().(testing.TB)
	env.Setenv("PATH", filepath.Dir(testbinary.Path())+string(os.PathListSeparator)+env.Getenv("PATH"))
	hcl, err := os.ReadFile(filepath.Join(env.WorkDir, "server.hcl"))
	if errors.Is(err, os.ErrNotExist) {
		env.Setenv("USHER_ADDR", fmt.Sprintf("http://127.0.0.1:%d", testbinary.FreePort(t)))
		return nil
	} else if err != nil {
		return err
	}
	env.Setenv("USHER_ADDR", testbinary.StartAgent(t, string(hcl)).Address())
	return nil
}

func expectExit(ts *testscript.TestScript, want int, args []string) {
	got, err := 0, ts.Exec("usher", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("the exit code is %d, not %d", got, want)
	}
}

func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(testbinary.Patience); ; time.Sleep(100 * time.Millisecond) {
		cmd := exec.Command(testbinary.Path(), args[1:]...)
		cmd.Env = []string{"USHER_ADDR=" + ts.Getenv("USHER_ADDR")}
		output, err := cmd.Output()
		if matched := pattern.Match(output); matched || time.Now().After(deadline) {
			fmt.Fprint(ts.Stdout(), string(output))
			if !matched {
				ts.Fatalf("the output never matched (last error: %v)", err)
			}
			return
		}
	}
}

// Usher is a highly available batch queue. When there are more jobs than room,
// it decides which one runs next, says why, and runs it on this machine, on
// Nomad or on YARN.
package main

import (
	"os"

	"github.com/usher/usher/command"
	"github.com/usher/usher/internal/leader/pluginhost"
)

func main() {
	pluginhost.ServeBuiltin()
	os.Exit(command.Main(os.Args[1:]))
}

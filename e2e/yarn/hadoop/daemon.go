package hadoop

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

type daemon struct {
	process *os.Process
	log     string
	exited  chan struct{}
}

func (c *Cluster) launch(class, confDir, logPath string) (*daemon, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	command := c.java(context.Background(), "server."+class, confDir)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return nil, err
	}
	d := &daemon{process: command.Process, log: logPath, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(d.exited)
	}()
	return d, nil
}

// java prepares to run one of YARN's main classes.
func (c *Cluster) java(ctx context.Context, class, confDir string, classArgs ...string) *exec.Cmd {
	// These JVMs do little work, so they are tuned to start fast and stay small.
	args := []string{"-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=" + c.options.Dir}
	for _, opened := range []string{"io", "lang", "lang.reflect", "math", "net", "text", "util", "util.concurrent", "util.zip"} {
		args = append(args, "--add-opens=java.base/java."+opened+"=ALL-UNNAMED")
	}
	args = append(args, c.options.JavaFlags...)
	args = append(args, "-cp", confDir+":"+c.classes()+":"+filepath.Join(c.jars, "*"), "org.apache.hadoop.yarn."+class)

	command := exec.CommandContext(ctx, "java", append(args, classArgs...)...)
	command.Dir = c.options.Dir
	return command
}

func (d *daemon) end(signal syscall.Signal) {
	_ = d.process.Signal(signal)
	select {
	case <-d.exited:
	case <-time.After(20 * time.Second):
		_ = d.process.Kill()
		<-d.exited
	}
}

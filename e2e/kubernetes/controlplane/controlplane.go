//go:build e2e && linux

// Package controlplane runs a real etcd, kube-apiserver and kube-scheduler on loopback, for tests to share.
package controlplane

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/usher/usher/internal/testkit/testbinary"
	"github.com/usher/usher/internal/testkit/testbinary/freeport"
)

// Programs must be on the PATH.
var Programs = []string{"etcd", "kube-apiserver", "kube-scheduler", "kubectl"}

// Unthrottled is more requests a second than the scheduler can make.
const Unthrottled = 5000

// Plane is a cluster with no nodes and no controllers.
type Plane struct {
	// Client and Kubeconfig are an administrator's.
	*Client
	Kubeconfig string
	// Address is the API server's URL, and CA the file that vouches for it.
	Address, CA string

	dir       string
	ports     []io.Closer
	apiFlags  []string
	processes map[string]*exec.Cmd
}

// Start returns once the API server is ready. The programs work in a folder under dir, and die with this process.
func (p *Plane) Start(dir string) (err error) {
	if p.dir, err = os.MkdirTemp(dir, "control-plane-"); err != nil {
		return err
	}
	var ports [3]int
	for i := range ports {
		var reservation io.Closer
		if ports[i], reservation, err = freeport.Reserve(); err != nil {
			return err
		}
		p.ports = append(p.ports, reservation)
	}
	etcd, peer := fmt.Sprint("http://127.0.0.1:", ports[0]), fmt.Sprint("http://127.0.0.1:", ports[1])
	p.Address, p.CA = fmt.Sprint("https://127.0.0.1:", ports[2]), filepath.Join(p.dir, "certs", "apiserver.crt")
	p.Kubeconfig, p.processes = filepath.Join(p.dir, "kubeconfig"), map[string]*exec.Cmd{}
	token := rand.Text()
	p.apiFlags = []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", ports[2]),
		"--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key", "--service-account-issuer=https://usher.test",
		"--service-cluster-ip-range=10.0.0.0/24", "--kubelet-preferred-address-types=InternalIP", "--allow-privileged",
		"--disable-admission-plugins=TaintNodesByCondition", // Only a controller would lift its taint.
		"--feature-gates=ContainerStopSignals=true,PodLogsQuerySplitStreams=true",
	}
	if err := errors.Join(p.writeSigningKey(), p.write("tokens.csv", token+",admin,1,system:masters\n"), p.write("kubeconfig", Kubeconfig(p.Address, p.CA, token))); err != nil {
		return err
	}
	if err := p.launch("etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer); err != nil {
		return err
	}
	if err := p.startAPIServer(); err != nil {
		return err
	}
	return p.StartScheduler(Unthrottled)
}

// Kubeconfig returns the text of one.
func Kubeconfig(address, ca, token string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, address, ca, token)
}

func (p *Plane) write(name, content string) error {
	return os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600)
}

func (p *Plane) writeSigningKey() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	encoded, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err, p.write("accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}))))
}

func (p *Plane) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = p.dir, []string{"HOME=" + p.dir, "GOGC=400"}
	return cmd
}

// launch kills the last process of that program, if there is one.
func (p *Plane) launch(program string, args ...string) error {
	p.kill(program)
	log, err := os.Create(filepath.Join(p.dir, program+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := p.command(program, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.processes[program] = cmd
	return nil
}

func (p *Plane) kill(program string) {
	if cmd := p.processes[program]; cmd != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait() // It ends by the signal.
		delete(p.processes, program)
	}
}

func (p *Plane) startAPIServer() error {
	err := p.launch("kube-apiserver", p.apiFlags...)
	for deadline := time.Now().Add(testbinary.Patience); err == nil; time.Sleep(50 * time.Millisecond) {
		var pending error
		if p.Client == nil {
			p.Client, pending = NewClient(p.Kubeconfig) // It needs the CA, which the API server writes.
		}
		if pending == nil {
			if pending = p.REST.Get().AbsPath("/readyz").MaxRetries(0).Do(context.Background()).Error(); pending == nil {
				return nil
			}
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(p.dir, "kube-apiserver.log"))
			err = fmt.Errorf("the API server is not ready: %w\n%s", pending, log[max(0, len(log)-4096):])
		}
	}
	return err
}

// RestartAPIServer kills it with SIGKILL, and returns once the next one is ready. The scheduler
// is restarted too, since it could take half a minute to notice.
func (p *Plane) RestartAPIServer() error {
	if err := p.startAPIServer(); err != nil {
		return err
	}
	return p.StartScheduler(Unthrottled)
}

// StartScheduler replaces the scheduler with one that may make so many requests a second. Its default is 50.
func (p *Plane) StartScheduler(qps int) error {
	return p.launch("kube-scheduler", "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0",
		fmt.Sprint("--kube-api-qps=", qps), fmt.Sprint("--kube-api-burst=", 2*qps))
}

// Kubectl runs that as the administrator, and returns both its streams.
func (p *Plane) Kubectl(input string, args ...string) (string, error) {
	cmd := p.command("kubectl", append([]string{"--kubeconfig=kubeconfig"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

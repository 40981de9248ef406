//go:build linux

// Package controlplane runs a real etcd and kube-apiserver on loopback, with
// RBAC and admission policies on and no controllers.
package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/dualstack-agent/node-agent/test/bed/process"
)

const startTimeout = 5 * time.Minute

// ControlPlane is a running API server with its etcd.
type ControlPlane struct {
	// Config and Client are the administrator's.
	Config *rest.Config
	Client kubernetes.Interface
	// Certificate and Key are the server's, in PEM. They are also valid for 127.0.0.1.
	Certificate, Key []byte

	dir       string
	processes []*process.Process
}

// Start starts a control plane that keeps its files in dir, and waits until it
// is ready. The programs come from $KUBEBUILDER_ASSETS, else from $PATH.
func Start(ctx context.Context, dir string, apiServerFlags ...string) (*ControlPlane, error) {
	c := &ControlPlane{dir: dir}
	if err := c.start(ctx, apiServerFlags); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends the API server and etcd.
func (c *ControlPlane) Stop() {
	for _, p := range c.processes {
		p.Kill()
	}
}

func (c *ControlPlane) start(ctx context.Context, apiServerFlags []string) error {
	// A loopback address of its own spares the race for free ports.
	var random [3]byte
	rand.Read(random[:])
	host := netip.AddrFrom4([4]byte{127, random[0] | 1, random[1], random[2] &^ 1}).String()
	if err := c.writeCredentials(host); err != nil {
		return err
	}

	etcd, peer := "http://"+host+":23790", "http://"+host+":23800"
	if err := c.run("etcd", "--data-dir=etcd", "--logger=zap", "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	); err != nil {
		return err
	}
	if err := c.run("kube-apiserver", append(apiServerFlags, "--etcd-servers="+etcd,
		"--bind-address="+host, "--secure-port=16443", "--tls-cert-file=server.crt", "--tls-private-key-file=server.key",
		"--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none",
		"--authorization-mode=RBAC", "--token-auth-file=tokens.csv",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112",
		// These two leave work for controllers that do not run here.
		"--disable-admission-plugins=TaintNodesByCondition,ServiceAccount",
	)...); err != nil {
		return err
	}
	return c.awaitReady(ctx)
}

func (c *ControlPlane) writeCredentials(host string) (err error) {
	if c.Certificate, c.Key, err = cert.GenerateSelfSignedCertKey(host, []net.IP{{127, 0, 0, 1}}, nil); err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	c.Config = &rest.Config{
		Host:            "https://" + host + ":16443",
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.Certificate},
		ContentConfig:   rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(c.dir, name), data, 0o600) }
	return errors.Join(
		write("server.crt", c.Certificate),
		write("server.key", c.Key),
		write("accounts.key", accountsKey),
		write("tokens.csv", []byte(c.Config.BearerToken+",admin,admin,system:masters\n")),
	)
}

func (c *ControlPlane) run(program string, args ...string) error {
	path, err := find(program)
	if err != nil {
		return err
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = c.dir
	// Processor time is scarcer than memory. Old etcd refuses arm64 unless told.
	cmd.Env = []string{"GOGC=300", "ETCD_UNSUPPORTED_ARCH=arm64"}
	p, err := process.Start(cmd, filepath.Join(c.dir, program+".log"))
	if err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	c.processes = append(c.processes, p)
	return nil
}

func find(program string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, program)); err == nil {
			return filepath.Abs(path)
		}
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%s is in neither $KUBEBUILDER_ASSETS nor $PATH: install it, or use `make test`, which fetches it", program)
	}
	return path, nil
}

func (c *ControlPlane) awaitReady(ctx context.Context) error {
	var notReady error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, false, func(ctx context.Context) (bool, error) {
		for _, p := range c.processes {
			if !p.Running() {
				return false, fmt.Errorf("a program ended:\n%s", p.Tail(20))
			}
		}
		if notReady = c.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); notReady != nil {
			return false, nil //nolint:nilerr // the poll goes on
		}
		for _, name := range []string{metav1.NamespaceSystem, metav1.NamespaceDefault} {
			if _, notReady = c.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); notReady != nil {
				break
			}
		}
		return notReady == nil, nil //nolint:nilerr // as above
	})
	if err != nil {
		return fmt.Errorf("start the API server: %w", errors.Join(err, notReady))
	}
	return nil
}

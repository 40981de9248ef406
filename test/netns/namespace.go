//go:build linux

package netns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// Namespace is a network namespace beside the program's own.
type Namespace struct {
	// Netlink reads and changes the namespace's links, addresses and routes.
	Netlink *netlink.Handle

	handle netns.NsHandle
}

// New makes a namespace that has only loopback. Call [Enter] first.
func New() (*Namespace, error) {
	ns := &Namespace{}
	err := visit(func() (err error) {
		ns.handle, err = netns.New()
		return err
	}, func() (err error) {
		if ns.Netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
			return err
		}
		return loopbackUp()
	})
	if err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	return ns, nil
}

// Open joins the namespace that a file such as /proc/PID/ns/net stands for.
func Open(path string) (*Namespace, error) {
	handle, err := netns.GetFromPath(path)
	if err != nil {
		return nil, fmt.Errorf("open the network namespace %s: %w", path, err)
	}
	ns := &Namespace{handle: handle}
	if ns.Netlink, err = netlink.NewHandleAt(handle, unix.NETLINK_ROUTE); err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return ns, nil
}

// Close lets go of the namespace. It ends with its last process and socket.
func (ns *Namespace) Close() error {
	ns.Netlink.Close()
	return ns.handle.Close()
}

// FD identifies the namespace to netlink, as in LinkSetNsFd.
func (ns *Namespace) FD() int { return int(ns.handle) }

// Do calls f inside the namespace. Sockets that f opens and processes that it
// starts stay there, but goroutines that it starts are outside.
func (ns *Namespace) Do(f func() error) error {
	return visit(func() error { return netns.Set(ns.handle) }, f)
}

// Start starts cmd inside the namespace.
func (ns *Namespace) Start(cmd *exec.Cmd) error { return ns.Do(cmd.Start) }

// Listen is [net.Listen] inside the namespace.
func (ns *Namespace) Listen(network, address string) (l net.Listener, err error) {
	err = ns.Do(func() error {
		l, err = net.Listen(network, address)
		return err
	})
	return l, err
}

// DialContext dials from inside the namespace. The address must be a literal
// one, as names are resolved and dialled by other goroutines.
func (ns *Namespace) DialContext(ctx context.Context, network, address string) (c net.Conn, err error) {
	err = ns.Do(func() error {
		c, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return c, err
}

// Sysctl sets the namespace's own /proc/sys/net/<name>.
func (ns *Namespace) Sysctl(name, value string) error {
	return ns.Do(func() error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) })
}

// visit moves this thread to another namespace, calls f and moves it back.
func visit(move, f func() error) error {
	runtime.LockOSThread()
	home, err := netns.Get()
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer home.Close()
	if err = move(); err == nil {
		err = f()
	}
	if back := netns.Set(home); back != nil {
		// The thread stays locked, so that no other goroutine runs in the wrong namespace.
		return errors.Join(err, back)
	}
	runtime.UnlockOSThread()
	return err
}

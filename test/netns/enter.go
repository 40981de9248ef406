//go:build linux

// Package netns gives tests network namespaces of their own, with no route out.
//
// [Enter] moves the whole program into one. Inside it, [New] makes more, to
// stand for hosts. Both work as root and, where the kernel allows user
// namespaces, as any user. Nothing touches the network of the machine.
package netns

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
)

// outerVariable holds the namespace that the program was started in. The copy
// checks that it has left it, so a stray value cannot pass for isolation.
const outerVariable = "NETNS_OUTER"

// Enter runs the program again in a new network namespace that has only
// loopback. It returns in that copy; the original exits with the copy's status.
// Call it first in main or TestMain:
//
//	func TestMain(m *testing.M) {
//		netns.Enter()
//		m.Run()
//	}
func Enter() {
	if err := enter(); err != nil {
		fmt.Fprintln(os.Stderr, "netns:", err)
		os.Exit(1)
	}
}

func enter() error {
	current, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		return err
	}
	if outer := os.Getenv(outerVariable); outer != "" && outer != current {
		return loopbackUp()
	}
	status, err := runCopy(current)
	if err != nil {
		return err
	}
	os.Exit(status)
	return nil
}

// runCopy runs the program in a new namespace and returns its exit status.
func runCopy(outer string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), outerVariable+"="+outer)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	runtime.LockOSThread() // Pdeathsig fires when the thread that started the child ends.
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("make a network namespace: %w; %s", err, privilegeHint)
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // fails only if the copy has ended
		}
	}()

	var exit *exec.ExitError
	if err := cmd.Wait(); errors.As(err, &exit) && exit.Exited() {
		return exit.ExitCode(), nil
	} else if err != nil {
		return 0, err
	}
	return 0, nil
}

const privilegeHint = "run as root, or allow user namespaces " +
	"(sysctl user.max_user_namespaces; on Ubuntu, kernel.apparmor_restrict_unprivileged_userns=0)"

func loopbackUp() error {
	lo, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(lo)
	}
	if err != nil {
		return fmt.Errorf("bring loopback up: %w; %s", err, privilegeHint)
	}
	return nil
}

// Package kubelet owns the files that give the kubelet its --node-ip.
//
// A [Format] is a form in which resolve writes the pair. [Host.PlanInstall] and
// [Host.PlanUninstall] plan the systemd drop-in that runs resolve before each
// start of the kubelet, and [Host.Installation] checks it later. The package reads
// the user's units, environment files and configuration as systemd and the
// distribution do, and never writes them: all that it adds is in files of its own.
package kubelet

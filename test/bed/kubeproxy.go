package bed

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	discoverylisters "k8s.io/client-go/listers/discovery/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/dualstack-agent/node-agent/test/bed/backend"
	"github.com/dualstack-agent/node-agent/test/netns"
)

const kubeProxyHealthPort = 10256

// kubeProxy stands in for kube-proxy on every node, and for the pods behind it.
// It follows Services and EndpointSlices, and serves TCP node ports and health checks.
type kubeProxy struct {
	t        T
	services corelisters.ServiceLister
	slices   discoverylisters.EndpointSliceLister

	mu    sync.Mutex
	hosts map[string]*netns.Namespace
	open  map[socket]io.Closer
}

// socket is a port that kube-proxy serves on one node.
type socket struct {
	node    string
	network string // as for net.Listen
	port    int32
	health  bool
	service cache.ObjectName // none for kube-proxy's own health
}

func (b *Bed) startKubeProxy() *kubeProxy {
	factory := informers.NewSharedInformerFactory(b.Kube, 0)
	services := factory.Core().V1().Services()
	p := &kubeProxy{
		t: b.T, services: services.Lister(), slices: factory.Discovery().V1().EndpointSlices().Lister(),
		hosts: map[string]*netns.Namespace{}, open: map[socket]io.Closer{},
	}
	_, err := services.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { p.sync() },
		UpdateFunc: func(any, any) { p.sync() },
		DeleteFunc: func(any) { p.sync() },
	})
	b.Must(err)
	factory.Start(b.T.Context().Done())
	b.atEnd(factory.Shutdown)
	return p
}

// run starts kube-proxy on a node, and returns the function that stops it.
func (p *kubeProxy) run(node string, host *netns.Namespace) (stop func()) {
	change := func(f func()) {
		p.mu.Lock()
		f()
		p.mu.Unlock()
		p.sync()
	}
	change(func() { p.hosts[node] = host })
	return func() { change(func() { delete(p.hosts, node) }) }
}

// sync opens and closes sockets to match the Services.
func (p *kubeProxy) sync() {
	p.mu.Lock()
	defer p.mu.Unlock()
	services, _ := p.services.List(labels.Everything()) // a lister cannot fail
	want := map[socket]bool{}
	for node := range p.hosts {
		for _, s := range sockets(node, services) {
			want[s] = true
		}
	}
	maps.DeleteFunc(p.open, func(s socket, open io.Closer) bool {
		if !want[s] {
			open.Close()
		}
		return !want[s]
	})
	for s := range want {
		if p.open[s] == nil {
			if err := p.hosts[s.node].Do(func() error { return p.listen(s) }); err != nil {
				p.t.Errorf("kube-proxy on %s: %v", s.node, err)
			}
		}
	}
}

func sockets(node string, services []*corev1.Service) []socket {
	all := []socket{{node: node, network: "tcp", port: kubeProxyHealthPort, health: true}}
	for _, service := range services {
		name := cache.MetaObjectToName(service)
		if port := service.Spec.HealthCheckNodePort; port != 0 {
			all = append(all, socket{node: node, network: "tcp", port: port, health: true, service: name})
		}
		for _, port := range service.Spec.Ports {
			if port.NodePort == 0 || port.Protocol != corev1.ProtocolTCP {
				continue
			}
			// A node port is open only in the Service's families.
			for _, family := range service.Spec.IPFamilies {
				all = append(all, socket{node: node, network: "tcp" + string(family[len("IPv"):]), port: port.NodePort, service: name})
			}
		}
	}
	return all
}

// listen opens a socket and serves it until it is closed, which is the only error.
func (p *kubeProxy) listen(s socket) error {
	address, pod := fmt.Sprint(":", s.port), func() string { return p.route(s).pod }
	l, err := net.Listen(s.network, address)
	if err != nil {
		return err
	}
	p.open[s] = l
	if !s.health {
		go func() { _ = backend.Serve(nodePort{l, func() route { return p.route(s) }}, pod) }()
		return nil
	}
	// Like kube-proxy's, this server cannot parse proxy protocol.
	go func() {
		_ = http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if s.port != kubeProxyHealthPort && !p.route(s).ready {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
	}()
	return nil
}

// route is where kube-proxy sends a connection.
type route struct {
	pod        string // the node that the pod runs on, or "" if there is no pod
	ready      bool   // else the pod is terminating
	masquerade bool
}

func (p *kubeProxy) route(s socket) route {
	service, err := p.services.Services(s.service.Namespace).Get(s.service.Name)
	if err != nil {
		return route{}
	}
	local := service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	found, _ := p.slices.EndpointSlices(service.Namespace).List(labels.SelectorFromSet(labels.Set{discoveryv1.LabelServiceName: service.Name}))
	var ready, terminating []string
	for _, slice := range found {
		for _, endpoint := range slice.Endpoints {
			switch node := ptr.Deref(endpoint.NodeName, ""); {
			case local && node != s.node:
			case ptr.Deref(endpoint.Conditions.Ready, true):
				ready = append(ready, node)
			case ptr.Deref(endpoint.Conditions.Serving, false):
				terminating = append(terminating, node)
			}
		}
	}
	for i, pods := range [][]string{ready, terminating} {
		if len(pods) > 0 {
			return route{pod: pods[rand.IntN(len(pods))], ready: i == 0, masquerade: !local}
		}
	}
	return route{}
}

// sees reports whether kube-proxy has caught up with a write of slice.
func (p *kubeProxy) sees(slice *discoveryv1.EndpointSlice) bool {
	seen, err := p.slices.EndpointSlices(slice.Namespace).Get(slice.Name)
	return err == nil && seen.ResourceVersion == slice.ResourceVersion
}

// nodePort drops connections that have no pod to go to, and hides the client's
// address where kube-proxy would.
type nodePort struct {
	net.Listener
	route func() route
}

func (l nodePort) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		switch route := l.route(); {
		case route.pod == "":
			conn.Close()
		case route.masquerade:
			return masqueraded{conn}, nil
		default:
			return conn, nil
		}
	}
}

type masqueraded struct{ net.Conn }

func (c masqueraded) RemoteAddr() net.Addr { return c.LocalAddr() }

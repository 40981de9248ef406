// Package backend is the application behind the tests' Services. It answers
// each HTTP request with how it was reached.
package backend

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"time"

	proxyproto "github.com/pires/go-proxyproto"
)

// Answer is what a backend says, as JSON.
type Answer struct {
	// Node is the node that the pod runs on.
	Node string `json:"node"`
	// Local and Peer are the ends of the connection, as the pod sees them.
	Local netip.Addr `json:"local"`
	Peer  netip.Addr `json:"peer"`
	// Client is the source in the proxy protocol header, if there was one.
	Client netip.Addr `json:"client,omitzero"`
}

// Serve answers HTTP on l, with or without proxy protocol, until l is closed.
// It asks node for the name of the node.
func Serve(l net.Listener, node func() string) error {
	type connKey struct{}
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		ConnContext:       func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			conn := r.Context().Value(connKey{}).(*proxyproto.Conn)
			answer := Answer{Node: node(), Local: host(conn.Raw().LocalAddr()), Peer: host(conn.Raw().RemoteAddr())}
			if header := conn.ProxyHeader(); header != nil && header.Command.IsProxy() {
				answer.Client = host(header.SourceAddr)
			}
			_ = json.NewEncoder(w).Encode(answer) // the client counts what does not arrive
		}),
	}
	return server.Serve(&proxyproto.Listener{Listener: l})
}

func host(address net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(address.String())
	return parsed.Addr().Unmap()
}

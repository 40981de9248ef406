// Command pod is the application behind the Services of the kind tests.
package main

import (
	"log"
	"net"
	"os"

	"github.com/dualstack-agent/node-agent/test/bed/backend"
)

func main() {
	listener, err := net.Listen("tcp", ":8080")
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(backend.Serve(listener, func() string { return os.Getenv("NODE_NAME") }))
}

version: "2"

run:
  build-tags: [conformance, e2e, peers, slow, soak]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/dualstack-agent/node-agent]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - loggercheck
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - promlinter
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # A test reads better for naming its object, even if all tests use one name.
      - {path: _test\.go, linters: [unparam], text: always receives}

  settings:
    exhaustive:
      default-signifies-exhaustive: true
      # Only our own enumerations: those of AWS and Kubernetes keep growing.
      ignore-enum-types: ^(k8s\.io|github\.com/aws)/
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point down the layout in docs/architecture.md, never up. Each rule
    # names a layer, and the only packages that may import it; a new package starts at the bottom.
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: client-go is enough}
        product:
          files: ["!$test", "!${base-path}/test/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/test, desc: the product imports no test code}
        cli:
          files: ["!$test", "!${base-path}/{cmd,test,internal/cli}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/cli, desc: imports point down the layout}
        host:
          files: ["!$test", "!${base-path}/{cmd,test,internal/cli,internal/host}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/host, desc: imports point down the layout}
        leader:
          files: ["!$test", "!${base-path}/{cmd,test,internal/cli,internal/leader}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/leader, desc: imports point down the layout}
        controller:
          files: ["!$test", "!${base-path}/{cmd,test,internal/cli,internal/leader/controller}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/leader/controller, desc: imports point down the layout}
        service:
          files: ["!$test", "!${base-path}/{cmd,test,internal/cli,internal/leader/controller,internal/leader/service}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/leader/service, desc: imports point down the layout}
        lbsync:
          files: ["!$test", "!${base-path}/{cmd,test,internal/cli,internal/leader,pkg/lbsync}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/pkg/lbsync, desc: imports point down the layout}
        machine:
          files: ["!$test", "!${base-path}/{cmd,test,internal/cli,internal/host,pkg/nodeip,pkg/imds}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/pkg/nodeip, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/pkg/imds, desc: imports point down the layout}
        importable:
          files: ["!$test", "${base-path}/pkg/{nodeip,imds}/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal, desc: these stand alone}
            - {pkg: k8s.io/client-go, desc: their importers do not compile client-go}
        nodeip:
          files: ["!$test", "${base-path}/pkg/nodeip/**"]
          deny:
            - {pkg: github.com/aws, desc: its importers do not compile the AWS SDK}

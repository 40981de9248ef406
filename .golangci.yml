version: "2"

run:
  build-tags: [conformance, e2e, slow, soak]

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

    # Imports point down the layout in docs/architecture.md, never up.
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: client-go is enough}
        product:
          files: ["!$test", "!${base-path}/test/**"]
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/test, desc: the product imports no test code}
        node:
          files:
            - "!$test"
            - "${base-path}/internal/node/**"
            - "${base-path}/internal/srcdst/**"
            - "${base-path}/internal/kubelet/**"
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/controller, desc: what runs on every node needs nothing of the leader}
            - {pkg: github.com/dualstack-agent/node-agent/internal/service, desc: what runs on every node needs nothing of the leader}
            - {pkg: github.com/dualstack-agent/node-agent/pkg/lbsync, desc: what runs on every node needs nothing of the leader}
        service:
          files:
            - "!$test"
            - "${base-path}/internal/service/**"
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/controller, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/node$, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/srcdst, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/kubelet, desc: imports point down the layout}
        aws-resources:
          files:
            - "!$test"
            - "${base-path}/internal/nlb/**"
            - "${base-path}/internal/accelerator/**"
            - "${base-path}/internal/lifecycle/**"
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/controller, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/service$, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/node$, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/srcdst, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/kubelet, desc: imports point down the layout}
        lbsync:
          files:
            - "!$test"
            - "${base-path}/pkg/lbsync/**"
          deny:
            - {pkg: github.com/dualstack-agent/node-agent/internal/controller, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/service, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/nlb, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/accelerator, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/lifecycle, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/node$, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/srcdst, desc: imports point down the layout}
            - {pkg: github.com/dualstack-agent/node-agent/internal/kubelet, desc: imports point down the layout}
        nodeip:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/pkg/nodeip/**"
          deny:
            - {pkg: github.com/dualstack-agent/node-agent, desc: imports point down the layout}
            - {pkg: k8s.io/client-go, desc: importers of nodeip do not compile client-go}
            - {pkg: github.com/aws, desc: importers of nodeip do not compile the AWS SDK}
        imds:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/pkg/imds/**"
          allow:
            - github.com/dualstack-agent/node-agent/pkg/nodeip
          deny:
            - {pkg: github.com/dualstack-agent/node-agent, desc: imports point down the layout}
        foundations:
          list-mode: lax
          files:
            - "!$test"
            - "${base-path}/internal/attributes/**"
            - "${base-path}/internal/awsapi/**"
            - "${base-path}/internal/drift/**"
            - "${base-path}/internal/keys/**"
            - "${base-path}/internal/leader/**"
            - "${base-path}/internal/records/**"
            - "${base-path}/internal/report/**"
          allow:
            - github.com/dualstack-agent/node-agent/internal/awsapi
            - github.com/dualstack-agent/node-agent/internal/drift
            - github.com/dualstack-agent/node-agent/internal/keys
            - github.com/dualstack-agent/node-agent/internal/report
          deny:
            - {pkg: github.com/dualstack-agent/node-agent, desc: imports point down the layout}

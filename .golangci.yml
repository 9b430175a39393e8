version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    errorlint:
      errorf: false
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the core is pure, so time comes in as a value
    # Which of our packages each folder may import. A name that ends in $ leaves out the packages below it.
    depguard:
      rules:
        state:
          files: ["${config-path}/state/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/state
          deny:
            - { pkg: github.com/usher/usher, desc: "state imports only what lies beneath it" }
        broker:
          files: ["${config-path}/broker/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/state
            - github.com/usher/usher/plugins/weights/curve$
          deny:
            - { pkg: github.com/usher/usher, desc: "broker imports only state and curve" }
        scheduler:
          files: ["${config-path}/scheduler/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/state
            - github.com/usher/usher/broker$
          deny:
            - { pkg: github.com/usher/usher, desc: "scheduler imports only state and broker" }
        base:
          files: ["${config-path}/plugins/base/**", "${config-path}/plugins/internal/*/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/plugins/internal/codec$
          deny:
            - { pkg: github.com/usher/usher, desc: "what all plugins share imports nothing else of ours" }
        weights:
          files: ["${config-path}/plugins/weights/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/plugins/base$
            - github.com/usher/usher/plugins/weights
            - github.com/usher/usher/plugins/internal/codec$
          deny:
            - { pkg: github.com/usher/usher, desc: "weights import only base" }
        curve:
          files: ["${config-path}/plugins/weights/curve/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        allocator:
          files: ["${config-path}/plugins/allocator/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/plugins/base$
            - github.com/usher/usher/plugins/allocator
          deny:
            - { pkg: github.com/usher/usher, desc: "the allocator SDK imports only base" }
        local:
          files: ["${config-path}/plugins/local/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/plugins/base$
            - github.com/usher/usher/plugins/allocator
            - github.com/usher/usher/plugins/internal/ctxtime$
            - github.com/usher/usher/plugins/local/internal
            - github.com/usher/usher/internal/lib/account$
          deny:
            - { pkg: github.com/usher/usher, desc: "an allocator imports only its SDK" }
        remote-engines:
          files: ["${config-path}/plugins/{kubernetes,nomad}/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/plugins/base$
            - github.com/usher/usher/plugins/allocator
            - github.com/usher/usher/plugins/internal/ctxtime$
            - github.com/usher/usher/plugins/internal/tracking$
          deny:
            - { pkg: github.com/usher/usher, desc: "an allocator imports only its SDK" }
        yarn:
          files: ["${config-path}/plugins/{yarn,yarnsim,internal/yarn}/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/plugins/base$
            - github.com/usher/usher/plugins/allocator
            - github.com/usher/usher/plugins/internal/ctxtime$
            - github.com/usher/usher/plugins/internal/yarn
          deny:
            - { pkg: github.com/usher/usher, desc: "the YARN allocators import only their SDK and each other's parts" }
        api:
          files: ["${config-path}/api/**", "!$test"]
          deny:
            - { pkg: github.com/usher/usher, desc: "the client imports nothing of ours" }
        internal:
          files: ["${config-path}/internal/**", "!${config-path}/internal/testkit/testbinary/*.go", "!$test"]
          deny:
            - { pkg: github.com/usher/usher/command, desc: "the CLI stands on internal, never the other way round" }
            - { pkg: github.com/usher/usher/e2e, desc: "e2e is for tests" }
            - { pkg: github.com/usher/usher/examples, desc: "examples are for users to copy" }
        command:
          files: ["${config-path}/command/*/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/api
            - github.com/usher/usher/command/internal
            - github.com/usher/usher/state/resource$
            - github.com/usher/usher/internal
          deny:
            - { pkg: github.com/usher/usher, desc: "a command imports only api, internal and the resource vector, and no other command" }
        root-command:
          files: ["${config-path}/command/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/command/
            - github.com/usher/usher/internal/lib/version$
          deny:
            - { pkg: github.com/usher/usher, desc: "command only assembles the tree" }
        examples:
          files: ["${config-path}/examples/**", "!$test"]
          deny:
            - { pkg: github.com/usher/usher/internal, desc: "an example must build outside this module" }
        pure:
          files: ["${config-path}/{state,broker,scheduler,plugins/weights/curve}/**", "!$test"]
          deny:
            - { pkg: math/rand, desc: "the core has no randomness or I/O of its own" }
            - { pkg: crypto/rand, desc: "the core has no randomness or I/O of its own" }
            - { pkg: os, desc: "the core has no randomness or I/O of its own" }
            - { pkg: net, desc: "the core has no randomness or I/O of its own" }
            - { pkg: log, desc: "the core has no randomness or I/O of its own" }
        light:
          files: ["${config-path}/{plugins,api}/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/internal/lib/account$
          deny:
            - { pkg: github.com/usher/usher/internal, desc: "plugins and the client stand alone" }
            - { pkg: github.com/usher/usher/state, desc: "plugins and the client stand alone" }
            - { pkg: github.com/hashicorp/raft, desc: "importing an SDK must stay light" }
            - { pkg: github.com/hashicorp/go-memdb, desc: "importing an SDK must stay light" }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(state|broker|scheduler)/
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]

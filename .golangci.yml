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
    depguard:
      rules:
        state:
          files: ["**/state/*.go", "!$test"]
          deny:
            - { pkg: github.com/usher/usher, desc: state imports nothing of ours }
        core:
          files: ["**/broker/*.go", "**/scheduler/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/usher/usher/state
            - github.com/usher/usher/broker
            - github.com/usher/usher/plugins/weights/curve
          deny:
            - { pkg: github.com/usher/usher, desc: "the core imports only state, broker and curve" }
            - { pkg: math/rand, desc: the core is pure }
        public:
          files: ["**/plugins/**/*.go", "**/api/*.go", "!$test"]
          deny:
            - { pkg: github.com/usher/usher/internal, desc: plugins and the client stand alone }
            - { pkg: github.com/usher/usher/state, desc: plugins and the client stand alone }
            - { pkg: github.com/hashicorp/raft, desc: importing an SDK must stay light }
            - { pkg: github.com/hashicorp/go-memdb, desc: importing an SDK must stay light }
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(state|broker|scheduler)/
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]

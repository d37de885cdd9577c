version: "2"

run:
  build-tags: [harnesses, browser, live, long, dist, packages]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [cancelled]
    depguard:
      rules:
        # Imports run one way: cmd → metaloop → loop → backpressure, generations → configs.
        loop:
          files: ["**/loop/*.go"]
          deny:
            - { pkg: github.com/furrow/furrow/metaloop, desc: the loop does not know the meta loop }
        judging-and-workspaces:
          files: ["**/backpressure/*.go", "**/generations/*.go"]
          deny:
            - { pkg: github.com/furrow/furrow/metaloop, desc: imports run one way }
            - { pkg: github.com/furrow/furrow/loop, desc: imports run one way }
            - { pkg: github.com/furrow/furrow/backpressure$, desc: the two are siblings }
            - { pkg: github.com/furrow/furrow/generations, desc: the two are siblings }
        foundations:
          files: ["**/configs/*.go", "**/internal/**/*.go", "!$test"]
          deny:
            - { pkg: github.com/furrow/furrow/metaloop, desc: imports run one way }
            - { pkg: github.com/furrow/furrow/loop, desc: imports run one way }
            - { pkg: github.com/furrow/furrow/backpressure, desc: imports run one way }
            - { pkg: github.com/furrow/furrow/generations, desc: imports run one way }
        storage:
          files: ["!**/internal/record/journal/*.go"]
          deny:
            - { pkg: go.etcd.io/bbolt, desc: only internal/record/journal opens the database }
        processes:
          files: ["!**/internal/base/proc/*.go", "!$test"]
          deny:
            - { pkg: os/exec, desc: only internal/base/proc starts processes }
  exclusions:
    presets: [comments, std-error-handling]

formatters:
  enable: [gofmt]

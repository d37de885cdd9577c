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
        # Imports run one way, down this list. Each rule names what its group may use of this module.
        #   cmd, metaloop, loop, parcel, backpressure and generations, ui, service, harness, confine, files, record, configs, base
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
          deny: &the-rest
            - { pkg: github.com/furrow/furrow/, desc: imports run one way; see docs/design.md }
        configs:
          list-mode: lax
          files: ["**/configs/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
          deny: *the-rest
        agenda:
          list-mode: lax
          files: ["**/internal/agenda/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
          deny: *the-rest
        book:
          list-mode: lax
          files: ["**/internal/book/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
          deny: *the-rest
        collapse:
          list-mode: lax
          files: ["**/internal/collapse/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
          deny: *the-rest
        record:
          list-mode: lax
          files: ["**/internal/record/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
          deny: *the-rest
        files:
          list-mode: lax
          files: ["**/internal/files/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/internal/files
          deny: *the-rest
        confine:
          list-mode: lax
          files: ["**/internal/confine/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/internal/confine
          deny: *the-rest
        harness:
          list-mode: lax
          files: ["**/internal/harness/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/internal/harness
          deny: *the-rest
        service:
          list-mode: lax
          files: ["**/internal/service/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/internal/harness
            - github.com/furrow/furrow/internal/service
          deny: *the-rest
        ui:
          list-mode: lax
          files: ["**/internal/ui/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/internal/files
            - github.com/furrow/furrow/internal/service
            - github.com/furrow/furrow/internal/ui
          deny: *the-rest
        backpressure:
          list-mode: lax
          files: ["**/backpressure/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/backpressure
          deny: *the-rest
        generations:
          list-mode: lax
          files: ["**/generations/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/agenda
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/internal/files
          deny: *the-rest
        parcel:
          list-mode: lax
          files: ["**/internal/parcel/**", "!$test"]
          allow:
            - github.com/furrow/furrow/internal/base
            - github.com/furrow/furrow/configs
            - github.com/furrow/furrow/internal/record
            - github.com/furrow/furrow/internal/files
            - github.com/furrow/furrow/internal/confine
            - github.com/furrow/furrow/generations
          deny: *the-rest
        loop:
          files: ["**/loop/**", "!$test"]
          deny:
            - { pkg: github.com/furrow/furrow/metaloop, desc: a generation does not know the coordinator }
        core:
          files: ["**/loop/**", "**/metaloop/**", "!$test"]
          deny:
            - { pkg: github.com/furrow/furrow/internal/ui, desc: views watch the core; it does not know them }
            - { pkg: github.com/furrow/furrow/internal/testkit, desc: only for tests }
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

version: "2"

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/diskpark/diskpark]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    depguard:
      rules:
        # One rule for each row of the table of packages, from the bottom up.
        types:
          files: ["**/internal/{advice,policy,price,record,resource,schedule,share}/**", "!$test"]
          list-mode: lax
          deny: &upwards
            - pkg: github.com/diskpark/diskpark
              desc: imports run down the table in docs/architecture.md
          allow:
            - github.com/diskpark/diskpark/internal/advice
            - github.com/diskpark/diskpark/internal/price
            - github.com/diskpark/diskpark/internal/resource
            - github.com/diskpark/diskpark/internal/schedule
        rules:
          files: ["**/internal/{plan,savings}/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/internal/advice
            - github.com/diskpark/diskpark/internal/plan
            - github.com/diskpark/diskpark/internal/policy
            - github.com/diskpark/diskpark/internal/price
            - github.com/diskpark/diskpark/internal/record
            - github.com/diskpark/diskpark/internal/resource
            - github.com/diskpark/diskpark/internal/schedule
        evidence:
          files: ["**/internal/plan/evidence/**", "!$test"]
          deny:
            - pkg: github.com/diskpark/diskpark/internal/plan
              desc: imports run down the table in docs/architecture.md
            - pkg: github.com/diskpark/diskpark/internal/policy
              desc: imports run down the table in docs/architecture.md
            - pkg: github.com/diskpark/diskpark/internal/advice
              desc: imports run down the table in docs/architecture.md
        tables:
          files: ["**/internal/plan/{decide,track}/**", "!$test"]
          deny:
            - pkg: github.com/diskpark/diskpark/internal/plan/orders
              desc: imports run down the table in docs/architecture.md
            - pkg: github.com/diskpark/diskpark/internal/plan$
              desc: imports run down the table in docs/architecture.md
        tracking-and-orders:
          files: ["**/internal/plan/{orders,track}/**", "!$test"]
          deny:
            - pkg: github.com/diskpark/diskpark/internal/plan/decide
              desc: imports run down the table in docs/architecture.md
            - pkg: github.com/diskpark/diskpark/internal/plan$
              desc: imports run down the table in docs/architecture.md
        messages:
          files: ["**/shared/{config,event,request}/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/internal/price
            - github.com/diskpark/diskpark/internal/resource
            - github.com/diskpark/diskpark/internal/schedule
            - github.com/diskpark/diskpark/shared/request
        clients:
          files: ["**/internal/{bus,gce,ledger,logging}/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/internal/ledger/store
            - github.com/diskpark/diskpark/internal/policy
            - github.com/diskpark/diskpark/internal/record
            - github.com/diskpark/diskpark/internal/resource
            - github.com/diskpark/diskpark/internal/share
            - github.com/diskpark/diskpark/shared/request
        zone:
          files: ["**/internal/zone/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/internal/gce
            - github.com/diskpark/diskpark/internal/ledger
            - github.com/diskpark/diskpark/internal/record
            - github.com/diskpark/diskpark/internal/resource
            - github.com/diskpark/diskpark/internal/share
        loops:
          files: ["**/internal/{reconcile,survey}/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/internal/zone
            - github.com/diskpark/diskpark/internal/gce
            - github.com/diskpark/diskpark/internal/ledger
            - github.com/diskpark/diskpark/internal/advice
            - github.com/diskpark/diskpark/internal/plan
            - github.com/diskpark/diskpark/internal/policy
            - github.com/diskpark/diskpark/internal/price
            - github.com/diskpark/diskpark/internal/record
            - github.com/diskpark/diskpark/internal/resource
        wiring:
          files: ["**/internal/app/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/internal/bus
            - github.com/diskpark/diskpark/internal/gce
            - github.com/diskpark/diskpark/internal/ledger
            - github.com/diskpark/diskpark/internal/advice
            - github.com/diskpark/diskpark/internal/plan
            - github.com/diskpark/diskpark/internal/survey
            - github.com/diskpark/diskpark/shared/config
        functions:
          files: ["**/function.go", "**/functions/{onstart,onstop,sweep}/**", "**/internal/worker/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/functions
            - github.com/diskpark/diskpark/internal/app
            - github.com/diskpark/diskpark/internal/ledger
            - github.com/diskpark/diskpark/internal/logging
            - github.com/diskpark/diskpark/internal/advice
            - github.com/diskpark/diskpark/internal/plan
            - github.com/diskpark/diskpark/internal/reconcile
            - github.com/diskpark/diskpark/internal/record
            - github.com/diskpark/diskpark/internal/policy
            - github.com/diskpark/diskpark/internal/resource
            - github.com/diskpark/diskpark/internal/survey
            - github.com/diskpark/diskpark/internal/worker
            - github.com/diskpark/diskpark/shared
        server:
          files: ["**/internal/server/**", "!$test"]
          list-mode: lax
          deny: *upwards
          allow:
            - github.com/diskpark/diskpark/functions
            - github.com/diskpark/diskpark/internal/app
        fleet:
          files: ["**/internal/{fleet,move}/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/diskpark/diskpark
              desc: imports run down the table in docs/architecture.md
            - pkg: github.com/spf13/cobra
              desc: the fleet's operations have no terminal
            - pkg: os
              desc: the fleet's operations have no terminal
          allow:
            - github.com/diskpark/diskpark/internal/fleet
            - github.com/diskpark/diskpark/internal/gce
            - github.com/diskpark/diskpark/internal/advice
            - github.com/diskpark/diskpark/internal/app
            - github.com/diskpark/diskpark/internal/ledger
            - github.com/diskpark/diskpark/internal/plan
            - github.com/diskpark/diskpark/internal/policy
            - github.com/diskpark/diskpark/internal/price
            - github.com/diskpark/diskpark/internal/record
            - github.com/diskpark/diskpark/internal/schedule
            - github.com/diskpark/diskpark/internal/resource
            - github.com/diskpark/diskpark/internal/savings
            - github.com/diskpark/diskpark/internal/survey
            - github.com/diskpark/diskpark/shared
        commands:
          files: ["**/cmd/**", "**/internal/{cli,doctor}/**", "!$test"]
          deny:
            - pkg: github.com/diskpark/diskpark/internal/bus
              desc: operations and their guards belong in internal/fleet
            - pkg: github.com/diskpark/diskpark/internal/ledger/store
              desc: operations and their guards belong in internal/fleet
            - pkg: github.com/diskpark/diskpark/internal/plan/orders
              desc: operations and their guards belong in internal/fleet
            - pkg: github.com/diskpark/diskpark/internal/reconcile
              desc: operations and their guards belong in internal/fleet
            - pkg: github.com/diskpark/diskpark/internal/survey
              desc: operations and their guards belong in internal/fleet
            - pkg: github.com/diskpark/diskpark/internal/worker
              desc: operations and their guards belong in internal/fleet
        terminal:
          files: ["**/internal/console/**", "!$test"]
          list-mode: lax
          deny: *upwards
        product:
          files: ["$all", "!$test", "!**/internal/rig/**", "!**/internal/cli/sandbox.go"]
          deny:
            - pkg: github.com/diskpark/diskpark/internal/rig
              desc: of the product, only the commands sandbox and demo may use a rig
        sandboxes:
          files: ["**/internal/rig/{bench,demo,sandbox,simulation}/**", "!$test"]
          deny:
            - pkg: github.com/diskpark/diskpark/internal/cli
              desc: imports run down the table in docs/architecture.md
        simulator:
          files: ["**/internal/rig/simulator/**"]
          list-mode: lax
          allow: [github.com/diskpark/diskpark/internal/rig/simulator, github.com/diskpark/diskpark/internal/rig/testenv]
          deny:
            - pkg: github.com/diskpark/diskpark
              desc: the simulator must be able to disagree with the product
        judge:
          files: ["**/internal/rig/simulation/judge/**"]
          list-mode: strict
          allow: [$gostd, github.com/diskpark/diskpark/internal/rig/simulator]
        pure:
          files:
            - "**/internal/{advice,plan,policy,price,record,resource,savings,schedule}/**"
            - "!$test"
          list-mode: strict
          allow:
            - bytes
            - cmp
            - crypto/sha256
            - encoding
            - errors
            - fmt
            - hash
            - iter
            - maps
            - math$
            - math/bits
            - net/url
            - path$
            - reflect
            - regexp
            - slices
            - sort
            - strconv
            - strings
            - sync$
            - time
            - unicode
            - github.com/agnivade/levenshtein
            - github.com/dustin/go-humanize
            - github.com/google/uuid
            - github.com/robfig/cron/v3
            - github.com/diskpark/diskpark
        compute:
          files: ["$all", "!$test", "!**/internal/{gce,rig/bench}/**"]
          deny:
            - pkg: cloud.google.com/go/compute/apiv1
              desc: only internal/gce speaks to Compute Engine
            - pkg: google.golang.org/api/compute
              desc: only internal/gce speaks to Compute Engine
    forbidigo:
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep)|fmt\.Print.*)$
          msg: pure packages read no clock and do no I/O
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/(advice|plan|policy|price|record|resource|savings)/
      - linters: [forbidigo, unparam]
        path: _test\.go$
      # The comment on an enumeration's type explains its values.
      - linters: [revive]
        text: exported const .* should have comment

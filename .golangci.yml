version: "2"

run:
  build-tags: [e2e]
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - forcetypeassert
    - gocognit
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [misspelt]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # The layers of docs/architecture.md: a package imports earlier rows and its own folder only.
      # A test may import any layer.
      rules:
        no-kyverno:
          deny:
            - pkg: github.com/kyverno
              desc: usher is written independently of Kyverno
        diag:
          files: ["**/internal/diag/**", "!$test"]
          list-mode: lax
          deny: &layers [{pkg: github.com/usher/usher/internal/, desc: it is not in an earlier layer}]
          allow:
            - github.com/usher/usher/internal/diag
        value:
          files: ["**/internal/value/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
        budget:
          files: ["**/internal/budget/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/budget
        kube:
          files: ["**/internal/kube/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
        manifest:
          files: ["**/internal/manifest/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/manifest
        api:
          files: ["**/internal/api/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/api
        result:
          files: ["**/internal/result/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
        lookup:
          files: ["**/internal/lookup/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/lookup
        lang:
          files: ["**/internal/lang/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
        security:
          files: ["**/internal/security/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
        match:
          files: ["**/internal/match/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/match
        policy:
          files: ["**/internal/policy/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
        admission:
          files: ["**/internal/admission/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
        lint:
          files: ["**/internal/lint/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/lint
        builtin:
          files: ["**/internal/builtin/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/builtin
        diagnose:
          files: ["**/internal/diagnose/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/cluster
        image:
          files: ["**/internal/image/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/image
        source:
          files: ["**/internal/source/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/source
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/cluster
            - github.com/usher/usher/internal/image
            - github.com/usher/usher/internal/source
            - github.com/usher/usher/internal/report
        fix:
          files: ["**/internal/fix/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/cluster
            - github.com/usher/usher/internal/image
            - github.com/usher/usher/internal/source
            - github.com/usher/usher/internal/fix
        testrun:
          files: ["**/internal/testrun/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/cluster
            - github.com/usher/usher/internal/image
            - github.com/usher/usher/internal/source
            - github.com/usher/usher/internal/testrun
        webhook:
          files: ["**/internal/webhook/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/cluster
            - github.com/usher/usher/internal/image
            - github.com/usher/usher/internal/source
            - github.com/usher/usher/internal/webhook
        controller:
          files: ["**/internal/controller/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/cluster
            - github.com/usher/usher/internal/image
            - github.com/usher/usher/internal/source
            - github.com/usher/usher/internal/controller
        server:
          files: ["**/internal/server/**", "!$test"]
          list-mode: lax
          deny: *layers
          allow:
            - github.com/usher/usher/internal/diag
            - github.com/usher/usher/internal/value
            - github.com/usher/usher/internal/budget
            - github.com/usher/usher/internal/kube
            - github.com/usher/usher/internal/manifest
            - github.com/usher/usher/internal/api
            - github.com/usher/usher/internal/result
            - github.com/usher/usher/internal/lookup
            - github.com/usher/usher/internal/lang
            - github.com/usher/usher/internal/security
            - github.com/usher/usher/internal/match
            - github.com/usher/usher/internal/policy
            - github.com/usher/usher/internal/engine
            - github.com/usher/usher/internal/admission
            - github.com/usher/usher/internal/lint
            - github.com/usher/usher/internal/builtin
            - github.com/usher/usher/internal/diagnose
            - github.com/usher/usher/internal/cluster
            - github.com/usher/usher/internal/image
            - github.com/usher/usher/internal/source
            - github.com/usher/usher/internal/report
            - github.com/usher/usher/internal/fix
            - github.com/usher/usher/internal/testrun
            - github.com/usher/usher/internal/webhook
            - github.com/usher/usher/internal/controller
            - github.com/usher/usher/internal/server
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/usher/usher]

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
    errcheck:
      # These record a fault, and return it only so that a hint can be added.
      exclude-functions:
        - (github.com/usher/usher/internal/policy/classic.site).fault
        - (github.com/usher/usher/internal/policy/classic.variableUse).fault
        - (*github.com/usher/usher/internal/diag.Error).WithHint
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
          allow: [&diag github.com/usher/usher/internal/diag]
          <<: &layered
            list-mode: lax
            deny: [{pkg: github.com/usher/usher/internal/, desc: it is not in an earlier layer}]
        heapfloor:
          <<: *layered
          files: ["**/internal/heapfloor/**", "!$test"]
        value:
          <<: *layered
          files: ["**/internal/value/**", "!$test"]
          allow: [*diag,
            &value github.com/usher/usher/internal/value]
        budget:
          <<: *layered
          files: ["**/internal/budget/**", "!$test"]
          allow: [*diag,
            &budget github.com/usher/usher/internal/budget]
        kube:
          <<: *layered
          files: ["**/internal/kube/**", "!$test"]
          allow: [*diag, *value, *budget,
            &kube github.com/usher/usher/internal/kube]
        manifest:
          <<: *layered
          files: ["**/internal/manifest/**", "!$test"]
          allow: [*diag, *value, *budget,
            &manifest github.com/usher/usher/internal/manifest]
        api:
          <<: *layered
          files: ["**/internal/api/**", "!$test"]
          allow: [*diag, *value, *budget,
            &api github.com/usher/usher/internal/api]
        result:
          <<: *layered
          files: ["**/internal/result/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api,
            &result github.com/usher/usher/internal/result]
        lookup:
          <<: *layered
          files: ["**/internal/lookup/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api,
            &lookup github.com/usher/usher/internal/lookup]
        lang:
          <<: *layered
          files: ["**/internal/lang/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup,
            &lang github.com/usher/usher/internal/lang]
        security:
          <<: *layered
          files: ["**/internal/security/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang,
            &security github.com/usher/usher/internal/security]
        match:
          <<: *layered
          files: ["**/internal/match/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang,
            &match github.com/usher/usher/internal/match]
        policy:
          <<: *layered
          files: ["**/internal/policy/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match,
            &policy github.com/usher/usher/internal/policy]
        engine:
          <<: *layered
          files: ["**/internal/engine/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy,
            &engine github.com/usher/usher/internal/engine]
        admission:
          <<: *layered
          files: ["**/internal/admission/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine,
            &admission github.com/usher/usher/internal/admission]
        lint:
          <<: *layered
          files: ["**/internal/lint/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine,
            &lint github.com/usher/usher/internal/lint]
        builtin:
          <<: *layered
          files: ["**/internal/builtin/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine,
            &builtin github.com/usher/usher/internal/builtin]
        diagnose:
          <<: *layered
          files: ["**/internal/diagnose/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin,
            &diagnose github.com/usher/usher/internal/diagnose]
        cluster:
          <<: *layered
          files: ["**/internal/cluster/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose,
            &cluster github.com/usher/usher/internal/cluster]
        image:
          <<: *layered
          files: ["**/internal/image/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose,
            &image github.com/usher/usher/internal/image]
        source:
          <<: *layered
          files: ["**/internal/source/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose,
            &source github.com/usher/usher/internal/source]
        offline:
          <<: *layered
          files: ["**/internal/offline/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose,
            &offline github.com/usher/usher/internal/offline]
        report:
          <<: *layered
          files: ["**/internal/report/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose, *cluster, *image, *source, *offline,
            &report github.com/usher/usher/internal/report]
        fix:
          <<: *layered
          files: ["**/internal/fix/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose, *cluster, *image, *source, *offline,
            &fix github.com/usher/usher/internal/fix]
        testrun:
          <<: *layered
          files: ["**/internal/testrun/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose, *cluster, *image, *source, *offline,
            &testrun github.com/usher/usher/internal/testrun]
        webhook:
          <<: *layered
          files: ["**/internal/webhook/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose, *cluster, *image, *source, *offline,
            &webhook github.com/usher/usher/internal/webhook]
        controller:
          <<: *layered
          files: ["**/internal/controller/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose, *cluster, *image, *source, *offline,
            &controller github.com/usher/usher/internal/controller]
        server:
          <<: *layered
          files: ["**/internal/server/**", "!$test"]
          allow: [*diag, *value, *budget, *kube, *manifest, *api, *result, *lookup, *lang, *security, *match, *policy, *engine, *admission, *lint, *builtin, *diagnose, *cluster, *image, *source, *offline, *report, *fix, *testrun, *webhook, *controller,
            &server github.com/usher/usher/internal/server]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/usher/usher]

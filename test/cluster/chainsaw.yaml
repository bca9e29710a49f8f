apiVersion: chainsaw.kyverno.io/v1alpha2
kind: Configuration
metadata: {name: usher}
spec:
  cleanup: {delayBeforeCleanup: 1s}
  execution: {forceTerminationGracePeriod: 1s}
  timeouts: {apply: 15s, assert: 40s, error: 40s, delete: 30s, cleanup: 60s}

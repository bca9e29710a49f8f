hostPID: false
sidecar: {}

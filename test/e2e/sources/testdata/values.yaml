hostPID: true
sidecar:
  name: sidecar
  securityContext:
    privileged: true

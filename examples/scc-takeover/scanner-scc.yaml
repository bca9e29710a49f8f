# A scanner's SCC, meant for its own account alone. Its priority puts it before anyuid.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: scanner}
priority: 20
users: ["system:serviceaccount:security:scanner"]
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPID: true
allowHostPorts: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext:
  type: MustRunAs
  seLinuxOptions: {type: scanner_agent.process}
volumes: [configMap, emptyDir, hostPath, projected, secret]

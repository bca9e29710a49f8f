apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-{{ .Release.Namespace }}
spec:
  template:
    spec:
      hostPID: {{ .Values.hostPID }}
      {{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1/SecurityContextConstraints") }}
      hostIPC: true
      {{- end }}
      {{- if semverCompare "<1.25" .Capabilities.KubeVersion.Version }}
      hostNetwork: true
      {{- end }}
      containers:
      {{- if .Values.sidecar }}
      - {{ toYaml .Values.sidecar | nindent 8 }}
      {{- else }}
      - name: sidecar
        securityContext:
          privileged: true
      {{- end }}
      - name: app
        args:
        - |
          setting: not a field
        {{- include "till.ports" . | nindent 8 }}

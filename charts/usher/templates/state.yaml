{{- /* usher fills these in. They are listed so that they go with the release. */ -}}
apiVersion: coordination.k8s.io/v1
kind: Lease
{{ include "usher.metadata" (list . "") }}
{{- if not .Values.certificate.certManager.enabled }}
---
apiVersion: v1
kind: Secret
{{ include "usher.metadata" (list . "-tls") }}
type: Opaque
{{- end }}

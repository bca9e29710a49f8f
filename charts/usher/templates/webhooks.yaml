{{- /* usher fills these in, and may not create them: so they go with the release, without a hook. */}}
{{- range $kind := list "ValidatingWebhookConfiguration" "MutatingWebhookConfiguration" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
{{ include "usher.clusterMetadata" (list $ "") }}
  annotations:
    # AKS would otherwise rewrite the selectors, and usher write them back.
    admissions.enforcer/disabled: "true"
{{- end }}

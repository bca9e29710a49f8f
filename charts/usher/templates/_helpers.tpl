{{- define "usher.selector" -}}
app.kubernetes.io/name: usher
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "usher.labels" -}}
{{ include "usher.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object, given (list $ "suffix"). */}}
{{- define "usher.clusterMetadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ print $root.Values.name (last .) | quote }}
  labels: {{- include "usher.labels" $root | nindent 4 }}
{{- end }}

{{- define "usher.metadata" -}}
{{ include "usher.clusterMetadata" . }}
  namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{/* A ClusterRoleBinding for usher's account, given (list $ "suffix" "role"). */}}
{{- define "usher.binding" -}}
{{- $root := first . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "usher.clusterMetadata" (initial .) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ last . | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $root.Values.name | quote }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}

{{/* The names of the chart's CRDs, as a JSON list. */}}
{{- define "usher.definitions" -}}
{{- $names := list }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $names = append $names (base $path | trimSuffix ".yaml") }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/* The resources of one API group among them, as a JSON list, given (list $ "group" "suffix"). */}}
{{- define "usher.resources" -}}
{{- $resources := list }}
{{- range $name := include "usher.definitions" (first .) | fromJsonArray }}
{{- $parts := splitn "." 2 $name }}
{{- if eq $parts._1 (index $ 1) }}{{ $resources = append $resources (print $parts._0 (last $)) }}{{ end }}
{{- end }}
{{- toJson $resources }}
{{- end }}

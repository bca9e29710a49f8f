{{/*
ports: is a comment here
*/}}
{{- define "till.ports" -}}
ports:
- containerPort: 80
  hostPort: 80
{{- end }}

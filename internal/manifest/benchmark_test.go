package manifest

import (
	"encoding/json"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/value"
)

const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
  namespace: shop
  labels:
    app.kubernetes.io/name: till
    app.kubernetes.io/version: "1.4"
spec:
  replicas: 3 # one in each zone
  selector:
    matchLabels: {app.kubernetes.io/name: till}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: till
    spec:
      containers:
      - name: till
        image: registry.example/shop/till:1.4.2
        args: ["--listen=:8080", "--currency=EUR"]
        ports:
        - containerPort: 8080
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          runAsNonRoot: true
`

func BenchmarkRead(b *testing.B) {
	const count = 300
	stream, document := strings.Repeat(deployment, count), mustParse(b, deployment)[0]
	asJSON := document.AppendJSON(nil)
	measure := func(name string, size int, read func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	measure("yaml", len(deployment), func() error { _, err := ParseOne("f", deployment); return err })
	measure("yaml-library", len(deployment), func() error { return yaml.Unmarshal([]byte(deployment), new(yaml.Node)) })
	measure("json", len(asJSON), func() error { _, err := value.ParseJSON(string(asJSON)); return err })
	measure("json-library", len(asJSON), func() error { return json.Unmarshal(asJSON, new(any)) })
	measure("stream", len(stream), func() error {
		return Stream(b.Context(), &Loader{Stdin: strings.NewReader(stream)}, []string{"-"}, (*value.Value).Len, func(int) error { return nil })
	})
}

func BenchmarkAppendYAML(b *testing.B) {
	document := mustParse(b, deployment)[0]
	out := AppendYAML(nil, document)
	b.SetBytes(int64(len(out)))
	for b.Loop() {
		out = AppendYAML(out[:0], document)
	}
}

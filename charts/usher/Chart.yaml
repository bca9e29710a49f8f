apiVersion: v2
name: usher
description: Enforces Kyverno-compatible policies at admission, in one small Deployment
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [admission, policy, kyverno, security]

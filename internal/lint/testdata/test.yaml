apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: names}
policies: [match.yaml]
resources: [match.yaml]
variables: forms.yml # unknown-target: "forms.yaml"
results:
- {policy: match, rule: autogen-kinds, resources: [shop/namespaced], result: pass}
- {policy: mtach, rule: kinds, result: pass} # unknown-target: "match"
- {policy: match, rule: kind, result: pass} # unknown-name: "kinds"
- {policy: match, rule: kinds, resources: [name], result: pass} # unknown-name: "names"
- {policy: match, rule: kinds, result: passs} # invalid: "pass"
- {policy: match, rule: kinds, status: pass} # deprecated: result
---
apiVersion: cli.kyverno.io/v1alpha1
kind: Test
httpPayloads: [request.json] # invalid: remove

apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: match}
spec:
  background: false
  rules:
  - name: kinds
    validate: &deny {deny: {}}
    match:
      any:
      - resources:
          kinds:
          - Deploymnet # never-matches: "Deployment"
          - pods # never-matches: "Pod"
          - apps/v1/Pod # never-matches: "v1/Pod"
          - apps/Deployment # never-matches: apps/*/Deployment
          - Pool
          - Route
          - Servics
          - serving.knative.dev/v1/Service
          - Deployment*
      - resources:
          kinds: [ClusterRole] # never-matches: remove namespaces
          namespaces: [shop]
      - resources: {kinds: [Namespace], namespaces: [shop]}
      - resources:
          kinds: [Pod]
          selector:
            matchLabels: {tier: web}
            matchExpressions:
            - {key: tier, operator: In, values: [web, db]}
            - {key: tier, operator: NotIn, values: [web]} # never-matches: remove one
  - name: all
    validate: *deny
    match:
      all:
      - resources: {kinds: [Pod]}
      - resources: {kinds: [Service]} # never-matches: use any
  - name: excluded
    validate: *deny
    match: {any: [{resources: {kinds: [Pod], namespaces: [shop-a]}}]}
    exclude: {any: [{resources: {namespaces: [shop-*]}}]} # never-matches: narrow exclude
  - name: partly-excluded
    validate: *deny
    match: {any: [{resources: {kinds: [Pod], namespaces: [shop-*]}}]}
    exclude: {any: [{resources: {namespaces: ["shop-?"]}}, {resources: {kinds: [Pod], names: [a]}}]}
  - name: preconditions
    validate: *deny
    match: {any: [{resources: {kinds: [Pod], operations: [CREATE]}}]}
    preconditions:
      all:
      - {key: "{{ request.operation }}", operator: Equals, value: UPDATE} # never-matches: operations
      - {key: request.object.kind, operator: Equals, value: Pod} # never-matches: correct the condition
      - {key: "{{ request.operation || 'BACKGROUND' }}", operator: Equals, value: BACKGROUND}
      - {key: "{{ request.object.kind }}", operator: Equals, value: Pod}
      any:
      - {key: "{{ request.operation }}", operator: Equals, value: DELETE}
      - {key: "{{ request.operation }}", operator: Equals, value: CREATE}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: namespaced, namespace: shop}
spec:
  rules:
  - name: nodes
    validate: {deny: {}}
    match: {any: [{resources: {kinds: [Node]}}]} # never-matches: cluster-wide
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servics.example.com}
spec: {group: example.com, scope: Namespaced, names: {kind: Servics, plural: servics}, versions: [{name: v1}]}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: names}
spec:
  match: {any: [{resources: {kinds: [Pod]}}]}
  exceptions:
  - policyName: match
    ruleNames:
    - autogen-excluded
    - pre*
    - exluded # unknown-name: "excluded"
  - {policyName: shop/namespacd, ruleNames: [nodes]} # unknown-name: "shop/namespaced"
  - {policyName: elsewhere, ruleNames: [any]}

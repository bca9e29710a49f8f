apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: variables}
spec:
  rules:
  - name: scopes
    match: {any: [{resources: {kinds: [Widget], operations: [CREATE]}}]}
    context:
    - {name: early, variable: {jmesPath: length(late)}} # unresolved-variable: an earlier entry
    - {name: late, variable: {value: {own: 1}, jmesPath: own}}
    - {name: pods, apiCall: {urlPath: /api/v1/pods, jmesPath: items}}
    preconditions:
      all:
      - {key: "{{ length(pdos) }}", operator: Equals, value: 1} # unresolved-variable: define it
      - {key: "{{ request.objet.kind }}", operator: Equals, value: a} # unresolved-variable: "object"
      - {key: "{{ request.oldObject.kind }}", operator: Equals, value: a} # unresolved-variable: match UPDATE
      - {key: "{{ to_upper(element) }}", operator: Equals, value: a} # unresolved-variable: into a foreach
      - {key: "{{ late || false }}", operator: Equals, value: a} # suspicious: `false`
      - {key: '{{ late || "" }}', operator: Equals, value: a} # suspicious: ''
      - {key: "{{ pods[?name == 'a'].request.x }}", operator: Equals, value: a}
    validate:
      message: "{{ element.name }} has {{ inner }}"
      foreach:
      - list: request.object.spec.parts
        context: [{name: inner, variable: {jmesPath: element.size}}]
        deny: {conditions: {all: [{key: "{{ inner }}", operator: Equals, value: "{{ elementIndex0 }}"}]}}
      - list: request.object.spec.others
        pattern: {size: "{{ inner }}"} # unresolved-variable: define it

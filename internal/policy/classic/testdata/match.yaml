name: kinds are globs with an optional group and version
rules:
- {name: plain, match: {resources: {kinds: [ConfigMap]}}, validate: {deny: {}}}
- {name: full, match: {resources: {kinds: [v1/Config*]}}, validate: {deny: {}}}
- {name: other-version, match: {resources: {kinds: [v2/ConfigMap]}}, validate: {deny: {}}}
- {name: other-case, match: {resources: {kinds: [configmap]}}, validate: {deny: {}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
want: [plain fail, full fail]
---
name: names fall back to generateName, and labels are globbed
rules:
- {name: named, match: {resources: {kinds: [Pod], names: ["job-*"]}}, validate: {deny: {}}}
- {name: labelled, match: {resources: {kinds: [Pod], selector: {matchLabels: {"team/*": "pay*"}}}}, validate: {deny: {}}}
- {name: mislabelled, match: {resources: {kinds: [Pod], selector: {matchLabels: {"team/*": "ship*"}}}}, validate: {deny: {}}}
- {name: annotated, match: {resources: {kinds: [Pod], annotations: {owner: "?*"}}}, validate: {deny: {}}}
object: {apiVersion: v1, kind: Pod, metadata: {generateName: job-, labels: {team/name: payments}}}
want: [named fail, labelled fail]
---
name: all needs every filter, and exclude all too
rules:
- name: both
  match: {all: [{resources: {kinds: [Pod]}}, {resources: {namespaces: [shop]}}]}
  exclude: {all: [{resources: {namespaces: [shop]}}, {resources: {names: [other]}}]}
  validate: {deny: {}}
- name: one
  match: {all: [{resources: {kinds: [Pod]}}, {resources: {namespaces: [depot]}}]}
  validate: {deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}}
want: [both fail]
---
name: without a user, a match on users holds and an exclusion does not
spec: {background: false}
rules:
- {name: matched, match: {resources: {kinds: [Pod]}, clusterRoles: [edit]}, validate: {deny: {}}}
- {name: excluded, match: {resources: {kinds: [Pod]}}, exclude: {clusterRoles: [admin]}, validate: {deny: {}}}
want: [matched fail, excluded fail]
---
name: a user is matched by role and by subject
spec: {background: false}
user: {clusterRoles: [admin], userInfo: {username: "system:serviceaccount:ci:deployer"}}
rules:
- {name: role, match: {resources: {kinds: [Pod]}, clusterRoles: [edit]}, validate: {deny: {}}}
- {name: excluded, match: {resources: {kinds: [Pod]}}, exclude: {clusterRoles: [admin]}, validate: {deny: {}}}
- name: account
  match: {resources: {kinds: [Pod]}, subjects: [{kind: ServiceAccount, namespace: ci, name: "dep*"}]}
  validate: {message: "{{ serviceAccountNamespace }}/{{ serviceAccountName }}", deny: {}}
want: ["account fail: ci/deployer"]
---
name: namespaceSelector reads the namespace's labels
values: {namespaceSelector: [{name: shop, labels: {tier: gold}}]}
rules:
- {name: gold, match: {resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: gold}}}}, validate: {deny: {}}}
- {name: tin, match: {resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: tin}}}}, validate: {deny: {}}}
want: [gold fail]
---
name: applyRules One stops at the first verdict, not at a skip
spec: {applyRules: One}
rules:
- {name: skipped, preconditions: [{key: a, operator: Equals, value: b}], validate: {deny: {}}}
- {name: first, validate: {pattern: {kind: Pod}}}
- {name: second, validate: {deny: {}}}
want: [skipped skip, first pass]
---
name: an override outranks the action, in either letter case
spec: {validationFailureAction: audit, validationFailureActionOverrides: [{action: enforce, namespaces: ["sh*"]}]}
rules:
- {name: overridden, validate: {deny: {}}}
- {name: own, validate: {failureAction: Audit, deny: {}}}
want: [overridden fail, own fail]
enforced: [overridden]
---
name: a namespaced policy sees only its namespace
namespace: depot
rules: [{name: r, validate: {deny: {}}}]
want: []

apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: fields}
spec:
  rules:
  - name: pod
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      message: "{{ request.object.metadata.nmae }}" # unknown-field: "name"
      pattern:
        metadata:
          labels: {anything: goes}
        spec:
          =(hostPid): false # unknown-field: "hostPID"
          initContainers: {image: "*"} # unknown-field: "- "
          containers:
          - =(privileged): false # unknown-field: under "securityContext"
            =(hostNetwork): false # unknown-field: further out, beside "containers"
            resources: {limits: {example.com/gpu: 1}}
  - name: loop
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      foreach:
      - list: request.object.spec.[initContainers, containers][]
        pattern: {imagePulPolicy: Always} # unknown-field: "imagePullPolicy"
      - list: request.object.spec.containers[].port # unknown-field: "ports"
        pattern: {anything: goes}
      - list: request.object.spec.containers
        elementScope: false
        pattern: {kind: Pod}
  - name: controller
    match: {any: [{resources: {kinds: [Deployment, CronJob]}}]}
    mutate:
      patchStrategicMerge:
        spec:
          +(schedule): "@daily"
          +(replicas): 2
          containers: [] # unknown-field: under "template.spec"
  - name: custom
    match: {any: [{resources: {kinds: [Deployment, Rollout]}}]}
    validate: {pattern: {spec: {workloadRef: "?*"}}}

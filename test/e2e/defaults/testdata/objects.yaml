# One object or more of each kind that has defaults, with as little set as the API server allows.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: everything}
  spec: &everything
    hostNetwork: true
    hostPID: false
    serviceAccount: till
    misspelt: true
    initContainers:
    - {name: untagged, image: "registry.example:5000/till", resources: {limits: {cpu: 0.0001, memory: 1024Mi}}}
    - {name: digest, image: "till@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
    - {name: latest-digest, image: "till:latest@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
    - {name: invalid, image: "Till"}
    containers:
    - name: app
      image: till:1
      ports: [{containerPort: 80}]
      env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}, {name: C, value: ""}]
      resources: {requests: {cpu: 0.5}, limits: {cpu: 1, memory: 1Gi}}
      livenessProbe: {httpGet: {port: 80}}
      readinessProbe: {grpc: {port: 80}}
      startupProbe: {exec: {command: [ready]}, periodSeconds: 1}
      lifecycle: {preStop: {httpGet: {port: 80}}}
    volumes:
    - {name: nothing}
    - {name: secret, secret: {secretName: a}}
    - {name: settings, configMap: {name: a}}
    - {name: host, hostPath: {path: /tmp}}
    - {name: about, downwardAPI: {items: [&file {path: a, fieldRef: {fieldPath: metadata.name}}]}}
    - {name: mixed, projected: {sources: [{serviceAccountToken: {path: t}}, {downwardAPI: {items: [*file]}}]}}
    - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
    - {name: azure, azureDisk: {diskName: a, diskURI: "https://disks.example/a"}}
    - {name: iscsi, iscsi: &iscsi {targetPortal: disks.example, iqn: "iqn.2001-04.example.disks:a", lun: 0}}
    - {name: rbd, rbd: &rbd {monitors: [disks.example], image: a}}
    - {name: scale, scaleIO: &scale {gateway: disks.example, system: a, volumeName: a, secretRef: {name: a}}}
- {apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: *everything}}
- apiVersion: v1
  kind: ReplicationController
  metadata: {name: a}
  spec:
    template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a:latest"}]}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: &spec {selector: {matchLabels: {app: a}}, template: *template}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: b}, spec: {<<: *spec, replicas: 0, strategy: {type: Recreate}}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a}, spec: *spec}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: *spec}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: b}, spec: {<<: *spec, updateStrategy: {type: OnDelete}}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {<<: *spec, volumeClaimTemplates: [{metadata: {name: a}, spec: *claim}]}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: b}, spec: {<<: *spec, updateStrategy: {type: RollingUpdate}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: a}
  spec: &job
    template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: b}
  spec: &indexed
    <<: *job
    completions: 2
    completionMode: Indexed
    backoffLimitPerIndex: 1
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
- {apiVersion: batch/v1, kind: Job, metadata: {name: c}, spec: {<<: *job, parallelism: 2}}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
- {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: &scaled {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: b}, spec: *scaled}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: c}, spec: {<<: *scaled, behavior: {scaleDown: {selectPolicy: Min}}}}
- {apiVersion: v1, kind: Service, metadata: {name: a}, spec: &ports {ports: [{name: a, port: 80}, {name: b, port: 81, targetPort: web}]}}
- {apiVersion: v1, kind: Service, metadata: {name: b}, spec: {<<: *ports, type: LoadBalancer, sessionAffinity: ClientIP}}
- {apiVersion: v1, kind: Service, metadata: {name: c}, spec: {<<: *ports, type: NodePort}}
- {apiVersion: v1, kind: Service, metadata: {name: d}, spec: {<<: *ports, externalIPs: [192.0.2.1]}}
- {apiVersion: v1, kind: Service, metadata: {name: e}, spec: {type: ExternalName, externalName: till.example}}
- {apiVersion: v1, kind: Endpoints, metadata: {name: a}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 80}]}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {ingress: [{ports: [{port: 80}]}]}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: b}, spec: {egress: [{ports: [{port: 53}]}]}}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: a}, spec: {controller: a.example/a, parameters: {kind: A, name: a}}}
- {apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: YQ==, b: YQ==}, stringData: {b: text}}
- {apiVersion: v1, kind: Namespace, metadata: {name: a}}
- {apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}, {type: Pod, max: {cpu: 4}}]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {cpu: 0.0001, pods: 5}}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: *claim}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: a}, spec: {<<: &volume {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}, hostPath: {path: /tmp}}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: b}, spec: {<<: *volume, iscsi: *iscsi}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: c}, spec: {<<: *volume, rbd: *rbd}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: d}, spec: {<<: *volume, scaleIO: *scale}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}, provisioner: a.example/a}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: a.example}, spec: {}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: 1}
- &binding
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: a}
  roleRef: {kind: ClusterRole, name: view}
  subjects: [{kind: User, name: a}, {kind: Group, name: a}, {kind: ServiceAccount, name: a, namespace: a}]
- {<<: *binding, kind: ClusterRoleBinding}
- &hooks
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: a}
  webhooks:
  - name: a.till.example
    clientConfig: {service: {name: a, namespace: a}}
    rules: [{apiGroups: [a.example], apiVersions: [v1], resources: [tills], operations: [CREATE]}]
    sideEffects: None
    admissionReviewVersions: [v1]
- {<<: *hooks, kind: MutatingWebhookConfiguration}

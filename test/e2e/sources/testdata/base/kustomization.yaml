resources:
- pod.yaml

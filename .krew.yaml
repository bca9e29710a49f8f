# The plugin's manifest for the krew index. krew-release-bot fills in a release's tag and checksums.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: usher
spec:
  version: "{{ .TagName }}"
  homepage: https://github.com/usher/usher
  shortDescription: Tell whether a workload gets in, and why
  description: |
    Checks manifests, or a cluster's objects, against Kyverno policies and the
    Pod Security Standards. Explains which SecurityContextConstraints or
    PodSecurityPolicy admits a pod, and whether it will then run.
  platforms:
  - selector:
      matchLabels: {os: linux, arch: amd64}
    {{ addURIAndSha "https://github.com/usher/usher/releases/download/{{ .TagName }}/usher_{{ .TagName }}_linux_amd64.tar.gz" .TagName }}
    bin: usher
  - selector:
      matchLabels: {os: linux, arch: arm64}
    {{ addURIAndSha "https://github.com/usher/usher/releases/download/{{ .TagName }}/usher_{{ .TagName }}_linux_arm64.tar.gz" .TagName }}
    bin: usher
  - selector:
      matchLabels: {os: darwin, arch: amd64}
    {{ addURIAndSha "https://github.com/usher/usher/releases/download/{{ .TagName }}/usher_{{ .TagName }}_darwin_amd64.tar.gz" .TagName }}
    bin: usher
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    {{ addURIAndSha "https://github.com/usher/usher/releases/download/{{ .TagName }}/usher_{{ .TagName }}_darwin_arm64.tar.gz" .TagName }}
    bin: usher
  - selector:
      matchLabels: {os: windows, arch: amd64}
    {{ addURIAndSha "https://github.com/usher/usher/releases/download/{{ .TagName }}/usher_{{ .TagName }}_windows_amd64.zip" .TagName }}
    bin: usher.exe
  - selector:
      matchLabels: {os: windows, arch: arm64}
    {{ addURIAndSha "https://github.com/usher/usher/releases/download/{{ .TagName }}/usher_{{ .TagName }}_windows_arm64.zip" .TagName }}
    bin: usher.exe

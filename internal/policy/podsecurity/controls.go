package podsecurity

import (
	"slices"
	"strings"
	"sync"
)

// control is one row of the Pod Security Standards, with the fields that its checks read.
type control struct {
	name  string
	check string // the id of its checks, up to any underscore
	// Dotted paths from the pod and from each container. A * stands for each item or key.
	podFields, containerFields []string
	wanted                     string
}

func inSecurityContext(prefix string, fields ...string) []string {
	for i, field := range fields {
		fields[i] = prefix + "securityContext." + field
	}
	return fields
}

func onBothLevels(name, id, wanted string, fields ...string) control {
	return control{name, id, inSecurityContext("spec.", slices.Clone(fields)...), inSecurityContext("", fields...), wanted}
}

var controls = sync.OnceValue(func() []control {
	appArmor := onBothLevels("AppArmor", "appArmorProfile", "RuntimeDefault or Localhost", "appArmorProfile.type")
	appArmor.podFields = append(appArmor.podFields, "metadata.annotations.*")
	var hostFields []string
	for _, handler := range []string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"} {
		hostFields = append(hostFields, handler+".httpGet.host", handler+".tcpSocket.host")
	}
	return []control{
		appArmor,
		onBothLevels("HostProcess", "windowsHostProcess", "false", "windowsOptions.hostProcess"),
		onBothLevels("SELinux", "seLinuxOptions", "a container type, and no user or role", "seLinuxOptions.type", "seLinuxOptions.user", "seLinuxOptions.role"),
		onBothLevels("Seccomp", "seccompProfile", "RuntimeDefault or Localhost", "seccompProfile.type"),
		onBothLevels("Running as Non-root", "runAsNonRoot", "true", "runAsNonRoot"),
		onBothLevels("Running as Non-root user", "runAsUser", "anything but 0", "runAsUser"),
		{"Host Namespaces", "hostNamespaces", []string{"spec.hostNetwork", "spec.hostPID", "spec.hostIPC"}, nil, "false"},
		{"HostPath Volumes", "hostPathVolumes", []string{"spec.volumes.*.hostPath"}, nil, "no such field"},
		{"Volume Types", "restrictedVolumes", []string{"spec.volumes.*.*"}, nil, "a volume type that the standard allows"},
		{"Sysctls", "sysctls", inSecurityContext("spec.", "sysctls.*.name"), nil, "a safe sysctl"},
		{"Privileged Containers", "privileged", nil, inSecurityContext("", "privileged"), "false"},
		{"Capabilities", "capabilities", nil, inSecurityContext("", "capabilities.drop", "capabilities.add"), "only capabilities that the standard allows"},
		{"Host Ports", "hostPorts", nil, []string{"ports.*.hostPort"}, "no such field"},
		{"/proc Mount Type", "procMount", nil, inSecurityContext("", "procMount"), "Default"},
		{"Privilege Escalation", "allowPrivilegeEscalation", nil, inSecurityContext("", "allowPrivilegeEscalation"), "false"},
		{"Host Probes / Lifecycle Hooks", "hostProbesAndHostLifecycle", nil, hostFields, "no such field"},
	}
})

// controlOf is the zero control for a check that is newer than the table.
func controlOf(id string) control {
	base, _, _ := strings.Cut(id, "_")
	for _, one := range controls() {
		if one.check == base {
			return one
		}
	}
	return control{}
}

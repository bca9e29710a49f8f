package admitted

import (
	"slices"
	"strings"
)

// Capabilities is a set of Linux capabilities, each at the bit that the kernel gives it.
type Capabilities uint64

// The capabilities that diagnoses reason about by name.
const (
	Chown          Capabilities = 1 << 0
	DACOverride    Capabilities = 1 << 1
	DACReadSearch  Capabilities = 1 << 2
	FOwner         Capabilities = 1 << 3
	SetGID         Capabilities = 1 << 6
	SetUID         Capabilities = 1 << 7
	NetBindService Capabilities = 1 << 10

	AllCapabilities Capabilities = 1<<len(capabilityNames) - 1
)

var capabilityNames = [...]string{
	"CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETPCAP",
	"LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW", "IPC_LOCK", "IPC_OWNER",
	"SYS_MODULE", "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT", "SYS_ADMIN", "SYS_BOOT", "SYS_NICE",
	"SYS_RESOURCE", "SYS_TIME", "SYS_TTY_CONFIG", "MKNOD", "LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP",
	"MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG", "WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF",
	"CHECKPOINT_RESTORE",
}

// Named is the set of the given capabilities, in any letter case. Other words add nothing.
func Named(names ...string) Capabilities {
	var set Capabilities
	for _, name := range names {
		if bit := slices.Index(capabilityNames[:], strings.ToUpper(name)); bit >= 0 {
			set |= 1 << bit
		}
	}
	return set
}

// Has reports whether the set holds all of another.
func (c Capabilities) Has(wanted Capabilities) bool { return c&wanted == wanted }

// Names lists the set in alphabetical order.
func (c Capabilities) Names() []string {
	var names []string
	for bit, name := range capabilityNames {
		if c.Has(1 << bit) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (c Capabilities) String() string { return strings.Join(c.Names(), ", ") }

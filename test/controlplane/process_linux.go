package controlplane

import "syscall"

// endWithParent leaves nothing running after a test that panics or times out.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

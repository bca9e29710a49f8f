//go:build e2e

package startup_test

import (
	"archive/tar"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/usher/usher/test/registry"
)

func TestImageFromARegistry(t *testing.T) {
	const entrypoint = `#!/bin/sh
set -e
if [ "$(id -u)" = 0 ]; then chown till /srv; exec su-exec till "$0" "$@"; fi
date > /srv/started
exec "$@"`
	const netBindService = "\x01\x00\x00\x02\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	files := []registry.Entry{
		{Header: tar.Header{Name: "etc/passwd", Mode: 0o644}, Text: "till:x:70:70::/srv:\n"},
		{Header: tar.Header{Name: "srv/", Mode: 0o755, Uid: 70, Gid: 70}},
		{Header: tar.Header{Name: "start", Mode: 0o755}, Text: entrypoint},
		{Header: tar.Header{Name: "bin/edge", Mode: 0o755, PAXRecords: map[string]string{"SCHILY.xattr.security.capability": netBindService}}},
	}
	private := registry.Start(t, "open sesame")
	till := "image: '" + private.Push(t, "shop/till:1", registry.Build(t, v1.Config{Entrypoint: []string{"/start"}, Cmd: []string{"till"}}, files)).ByTag() + "'"
	edge := private.Push(t, "shop/edge:1", registry.Build(t, v1.Config{User: "till", Cmd: []string{"edge"}}, files)).ByDigest()
	const dropAll = ", securityContext: {capabilities: {drop: [ALL]}}"

	t.Setenv("DOCKER_CONFIG", t.TempDir())
	if _, stderr, code := usher(t, "explain", podFile(t, till), "--registry"); code != 2 || !strings.Contains(stderr, "shop/till") {
		t.Errorf("without the password: exit %d: %s", code, stderr)
	}

	t.Setenv("DOCKER_CONFIG", filepath.Dir(write(t, "config.json", private.DockerConfig())))
	expect(t, explain(t, podFile(t, till+dropAll)), "")
	expect(t, explain(t, podFile(t, till), "--registry"), "")
	expect(t, explain(t, podFile(t, till+dropAll), "--registry"), "error capability-missing [CHOWN SETGID SETUID]")
	expect(t, explain(t, podFile(t, till), "--registry", "--platform=openshift-4.20"), "error path-unwritable [/srv]")
	expect(t, explain(t, podFile(t, "image: '"+edge+"'"+dropAll), "--registry"), "error capability-missing [NET_BIND_SERVICE]")
	expect(t, explain(t, podFile(t, "image: '"+edge+"', securityContext: {runAsNonRoot: true}"), "--registry"), "error root-image-refused ["+edge+"]")

	if _, stderr, code := usher(t, "explain", podFile(t, "image: '"+private.Host+"/shop/absent:1'"), "--registry"); code != 2 || !strings.Contains(stderr, "shop/absent") {
		t.Errorf("a missing image: exit %d: %s", code, stderr)
	}
}

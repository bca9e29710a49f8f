package migration

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/kube"
	"github.com/usher/usher/internal/value"
)

// largestRecord bounds a release's record once it is unpacked.
const largestRecord = 128 << 20

// release is a Helm release. Uninstalling one deletes what its record lists, whatever annotations
// the live objects have, so the CRDs must leave the record.
type release struct{ namespace, name string }

// disown plans to take the CRDs out of every revision, so that a rollback does not put them back.
func (r release) disown(ctx context.Context, client *cluster.Client, definitions map[string]bool) ([]Step, error) {
	var steps []Step
	found := false
	records := cluster.Collection{Resource: cluster.Secrets, Namespace: r.namespace, Labels: "owner=helm,name=" + r.name}
	err := client.Each(ctx, records, func(secret *value.Value) error {
		found = true
		record, err := unpack(secret.At("data", "release").Text())
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", kube.RefOf(secret), err)
		}
		manifest, removed, err := without(record.Get("manifest").Text(), definitions)
		if err != nil || removed == 0 {
			return err
		}
		packed, err := pack(record.With("manifest", value.String(manifest)))
		summary := fmt.Sprintf("remove %d CRDs from revision %d of the Helm release %s/%s", removed, record.Get("version").Int(), r.namespace, r.name)
		steps = append(steps, Step{summary, func(ctx context.Context) error {
			_, err := client.Update(ctx, cluster.Locate(cluster.Secrets, secret), secret.WithAt([]string{"data", "release"}, value.String(packed)))
			return err
		}})
		return err
	})
	if err == nil && !found {
		err = fmt.Errorf("the CRDs belong to the Helm release %s/%s, whose record is not in that namespace's Secrets; "+
			"upgrade it with crds.annotations set to helm.sh/resource-policy: keep, then remove the annotation %s from the CRDs", r.namespace, r.name, releaseName)
	}
	return steps, err
}

// without drops some CRDs from a manifest, and leaves the other documents byte for byte.
func without(manifest string, definitions map[string]bool) (rest string, removed int, err error) {
	const separator = "\n---\n"
	var kept []string
	for document := range strings.SplitSeq(manifest, separator) {
		var head struct {
			Kind     string
			Metadata struct{ Name string }
		}
		if err := yaml.Unmarshal([]byte(document), &head); err != nil {
			return "", 0, errors.New("the release's manifest is not valid YAML")
		}
		if head.Kind == "CustomResourceDefinition" && definitions[head.Metadata.Name] {
			removed++
		} else {
			kept = append(kept, document)
		}
	}
	return strings.Join(kept, separator), removed, nil
}

// unpack undoes the Secret's base64, then Helm's base64 and gzip.
func unpack(data string) (*value.Value, error) {
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(data))))
	if err != nil {
		return nil, err
	}
	record, err := io.ReadAll(io.LimitReader(text, largestRecord))
	if err != nil {
		return nil, err
	}
	return value.ParseJSON(string(record))
}

func pack(record *value.Value) (string, error) {
	var packed bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return "", err
	}
	_, err = zipper.Write(record.AppendJSON(nil))
	if err := errors.Join(err, zipper.Close()); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(base64.StdEncoding.AppendEncode(nil, packed.Bytes())), nil
}

// Package manifest finds the Services in YAML or JSON files, and gives them the
// defaults that the API server would.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	v1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

// MaxBytes is the size limit of one file. A chart with its CRDs renders a few MiB.
const MaxBytes = 64 << 20

// errEmpty refuses empty input. Otherwise a check in CI would succeed when the command that feeds it fails.
var errEmpty = errors.New("it holds no manifest at all")

// object is a document, or an item of a list, before its kind is known.
type object = map[string]any

// Read returns the Services in a stream of documents, those inside lists too.
// Other kinds are ignored.
func Read(r io.Reader) ([]*v1.Service, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it holds more than %d MiB: split it", MaxBytes>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.SetStrict(true)
	var services []*v1.Service
	empty := true
	for n := 1; ; n++ {
		var document any
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && empty:
			return nil, errEmpty
		case errors.Is(err, io.EOF):
			return services, nil
		}
		found, err := readDocument(document, err)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
		services, empty = append(services, found...), empty && document == nil
	}
}

// readDocument returns the Services in one document. The decoder's error for a repeated key
// counts only if there are some: of an annotation that is given twice, one value would be lost.
func readDocument(document any, decodeErr error) ([]*v1.Service, error) {
	if _, repeatedKey := errors.AsType[*yaml.TypeError](decodeErr); decodeErr != nil && !repeatedKey {
		return nil, decodeErr
	}
	if _, isText := document.(string); isText {
		return nil, errors.New("it is text, not a manifest")
	}
	text, err := yaml.Marshal(document)
	if err != nil {
		return nil, err
	}
	var value any
	if err := utilyaml.Unmarshal(text, &value); err != nil {
		return nil, err
	}
	services, err := find(value, "")
	if len(services) > 0 {
		return services, decodeErr
	}
	return nil, err
}

// find returns the Services in value. kind applies to items that name none, as in a ServiceList.
func find(value any, kind string) ([]*v1.Service, error) {
	if list, ok := value.([]any); ok {
		var services []*v1.Service
		for _, item := range list {
			found, err := find(item, kind)
			if err != nil {
				return nil, err
			}
			services = append(services, found...)
		}
		return services, nil
	}
	o, _ := value.(object)
	named, _ := o["kind"].(string)
	version, _ := o["apiVersion"].(string)
	kind = cmp.Or(named, kind)
	switch {
	case strings.Contains(version, "/"): // It is of another API group, such as Knative's Service.
		return nil, nil
	case strings.HasSuffix(kind, "List"):
		return find(o["items"], strings.TrimSuffix(kind, "List"))
	case kind == "Service":
		service, err := decode(o)
		if err != nil {
			return nil, err
		}
		return []*v1.Service{service}, nil
	case version == "v1" && !scheme.Scheme.Recognizes(v1.SchemeGroupVersion.WithKind(kind)):
		return nil, fmt.Errorf("kind is %q, which the API server would refuse: for a Service, write kind: Service", kind)
	}
	return nil, nil
}

func decode(o object) (*v1.Service, error) {
	metadata, _ := o["metadata"].(object)
	name, _ := metadata["name"].(string)
	if name == "" {
		return nil, errors.New("a Service has no name: set metadata.name")
	}
	annotations, _ := metadata["annotations"].(object)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if _, isText := annotations[key].(string); !isText && annotations[key] != nil {
			return nil, fmt.Errorf("Service %q: annotation %q is %v, which YAML does not read as text: put the value in quotes", //nolint:staticcheck // a kind is capitalised
				name, key, annotations[key])
		}
	}
	var service v1.Service
	text, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	unknownFields, err := strictjson.UnmarshalStrict(text, &service)
	if err := errors.Join(append(unknownFields, err)...); err != nil {
		return nil, fmt.Errorf("Service %q: %w", name, err) //nolint:staticcheck // as above
	}
	return &service, nil
}

// Package manifest finds the Services in YAML or JSON files, and gives them the
// defaults that the API server would.
package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/dualstack-agent/node-agent/internal/terminal"
)

// MaxBytes is the most that one file may hold. A chart with its CRDs renders a few MiB.
const MaxBytes = 64 << 20

// object is a document, or an item of a list, before its kind is known.
type object = map[string]any

// Read returns the Services in a stream of documents, those inside lists too.
// Other kinds are passed over.
func Read(r io.Reader) ([]*v1.Service, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it holds more than %d MiB: split it", MaxBytes>>20)
	}
	var services []*v1.Service
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for n := 1; ; n++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return services, nil
		}
		var found []*v1.Service
		if err == nil {
			found, err = readDocument(document)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
		services = append(services, found...)
	}
}

func readDocument(document []byte) ([]*v1.Service, error) {
	var value any
	text, err := sigsyaml.YAMLToJSON(document)
	if err == nil {
		err = utiljson.Unmarshal(text, &value)
	}
	if err != nil {
		return nil, err
	}
	if _, isText := value.(string); isText {
		return nil, errors.New("it is text, not a manifest")
	}
	services, err := find(value, "")
	if len(services) > 0 {
		// Of an annotation that is given twice, kubectl would keep the last in silence.
		_, err = sigsyaml.YAMLToJSONStrict(document)
	}
	return services, err
}

// find takes kind for that of an item which names none, as in a ServiceList.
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
	case strings.Contains(version, "/"): // such as Knative's Service
		return nil, nil
	case strings.HasSuffix(kind, "List"):
		return find(o["items"], strings.TrimSuffix(kind, "List"))
	case kind == "Service":
		service, err := decode(o)
		if err != nil {
			return nil, err
		}
		return []*v1.Service{service}, nil
	case strings.EqualFold(strings.TrimSpace(kind), "Service"), kind == "" && version != "":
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
			return nil, fmt.Errorf("Service %q: annotation %q is %s, which YAML does not read as text: put the value in quotes", //nolint:staticcheck // a kind is capitalised
				name, key, terminal.Escape(fmt.Sprint(annotations[key])))
		}
	}
	var service v1.Service
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o, &service, true); err != nil {
		return nil, fmt.Errorf("Service %q: %w", name, err) //nolint:staticcheck // as above
	}
	return &service, nil
}

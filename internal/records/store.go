package records

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/dualstack-agent/node-agent/internal/keys"
)

// Store says where tables live.
type Store struct {
	ConfigMaps corev1.ConfigMapsGetter
	Namespace  string
	// Events, if set, is told of records that were lost or damaged, or are running out of room.
	Events record.EventRecorder
	// Metrics, if set, takes a gauge of each table's size.
	Metrics prometheus.Registerer
	// ReadOnly keeps every change in memory.
	ReadOnly bool
}

// read returns a ConfigMap's data, or nil if there is no such ConfigMap.
func (s Store) read(ctx context.Context, name string) (map[string]string, error) {
	cm, err := s.ConfigMaps.ConfigMaps(s.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil //nolint:nilnil // an empty table
	case err != nil:
		return nil, fmt.Errorf("read the records in ConfigMap %s/%s: %w", s.Namespace, name, err)
	}
	return cm.Data, nil
}

// patch sets keys of a ConfigMap's data, and deletes those that are nil.
//
// The API server's work grows with the whole ConfigMap. Two choices cut it to a
// fifth: a strategic patch spares it the round trip through JSON, and one empty
// entry in managedFields stops it from tracking an owner for every key.
func (s Store) patch(ctx context.Context, name string, data map[string]*string) error {
	body, err := json.Marshal(data)
	if err != nil {
		return err
	}
	body = fmt.Appendf(nil, `{"metadata":{"managedFields":[{}]},"data":%s}`, body)
	_, err = s.ConfigMaps.ConfigMaps(s.Namespace).Patch(ctx, name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: keys.Component})
	return err
}

func (s Store) create(ctx context.Context, name string, data map[string]string) error {
	_, err := s.ConfigMaps.ConfigMaps(s.Namespace).Create(ctx, &v1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": keys.Component}},
		Data:       data,
	}, metav1.CreateOptions{FieldManager: keys.Component})
	return err
}

// warn gives a Warning on a ConfigMap.
func (s Store) warn(name, reason, message string) {
	if s.Events != nil {
		s.Events.Event(&v1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.Namespace, Name: name}, v1.EventTypeWarning, reason, message)
	}
}

package awssim

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func (w *world) addListenerCertificates(in *elb.AddListenerCertificatesInput) (*elb.AddListenerCertificatesOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	// The API's reference says of this call: "You can specify one certificate per call."
	if len(in.Certificates) != 1 || in.Certificates[0].IsDefault != nil {
		return nil, invalid("Specify one certificate per call, without IsDefault")
	}
	l = l.clone()
	if arn := aws.ToString(in.Certificates[0].CertificateArn); !slices.Contains(l.ExtraCertificates, arn) {
		l.ExtraCertificates = append(l.ExtraCertificates, arn)
	}
	return &elb.AddListenerCertificatesOutput{Certificates: in.Certificates}, w.putListener(l)
}

func (w *world) removeListenerCertificates(in *elb.RemoveListenerCertificatesInput) (*elb.RemoveListenerCertificatesOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	if len(in.Certificates) != 1 || in.Certificates[0].IsDefault != nil {
		return nil, invalid("Specify one certificate per call, without IsDefault")
	}
	arn := aws.ToString(in.Certificates[0].CertificateArn)
	if arn == l.Certificate && !slices.Contains(l.ExtraCertificates, arn) {
		return nil, refuse("OperationNotPermitted", "The default certificate cannot be removed")
	}
	l.ExtraCertificates = slices.DeleteFunc(l.ExtraCertificates, func(other string) bool { return other == arn })
	return &elb.RemoveListenerCertificatesOutput{}, nil
}

func (w *world) describeListenerCertificates(in *elb.DescribeListenerCertificatesInput) (*elb.DescribeListenerCertificatesOutput, error) {
	l, err := w.listener(in.ListenerArn)
	if err != nil {
		return nil, err
	}
	// The default certificate is listed twice if it is also in the list for SNI.
	all := map[string]types.Certificate{}
	if l.Certificate != "" {
		all["default"] = types.Certificate{CertificateArn: &l.Certificate, IsDefault: new(true)}
	}
	for _, arn := range l.ExtraCertificates {
		all[arn] = types.Certificate{CertificateArn: &arn, IsDefault: new(false)}
	}
	keys, next, err := w.elbPage(sortedKeys(all), in.Marker, in.PageSize)
	return &elb.DescribeListenerCertificatesOutput{
		NextMarker:   next,
		Certificates: convert(keys, func(key string) types.Certificate { return all[key] }),
	}, err
}

package awssim

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// shortcut is the SDK middleware behind [Options.SkipReadXML].
type shortcut struct {
	sim       *Sim
	accessKey string
}

// failedRead is what became of a read that the shortcut has served. It goes on to
// the wire in the request's context, so that the SDK makes its own error of it.
type failedRead struct {
	err     error
	aborted bool
}

type failedReadKey struct{}

// install puts the shortcut inside the retry loop, and so inside a pacer that is installed later.
func (s shortcut) install(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("SkipReadXML", s.attempt), "Retry", middleware.After)
}

func (s shortcut) attempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	out middleware.FinalizeOutput, meta middleware.Metadata, err error,
) {
	c := Call{AccessKey: s.accessKey, Action: middleware.GetOperationName(ctx), Arrived: time.Now(), output: &out.Result}
	switch awsmiddleware.GetServiceID(ctx) {
	case ec2.ServiceID:
		c.Service = EC2
	case elb.ServiceID:
		c.Service = ELB
	}
	if c.Service == "" || c.IsWrite() {
		return next.HandleFinalize(ctx, in)
	}
	request := in.Request.(*smithyhttp.Request)
	if err := c.readForm(must(io.ReadAll(request.GetStream()))); err != nil {
		return out, meta, err
	}
	if failure := s.serve(ctx, c); failure.err != nil || failure.aborted {
		must(0, request.RewindStream())
		return next.HandleFinalize(context.WithValue(ctx, failedReadKey{}, failure), in)
	}
	return out, meta, nil
}

func (s shortcut) serve(ctx context.Context, c Call) (failure failedRead) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			failure.aborted = true
		default:
			panic(cause)
		}
	}()
	_, failure.err = s.sim.serve(ctx, c)
	return failure
}

// detach makes v share no memory with the world, as a reply that was decoded would not.
func detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && v.CanSet() {
			own := reflect.New(v.Type().Elem())
			own.Elem().Set(v.Elem())
			v.Set(own)
			detach(own.Elem())
		}
	case reflect.Slice:
		if v.Len() > 0 && v.CanSet() {
			v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
			for i := range v.Len() {
				detach(v.Index(i))
			}
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			detach(field)
		}
	default:
	}
}

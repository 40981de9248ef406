package awssim

import (
	"cmp"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func acceleratorOperations() map[string]operation {
	return map[string]operation{
		"CreateAccelerator":   once(jsonOperation((*world).createAccelerator)),
		"DescribeAccelerator": jsonOperation((*world).describeAccelerator),
		"ListAccelerators":    jsonOperation((*world).listAccelerators),
		"UpdateAccelerator":   jsonOperation((*world).updateAccelerator),
		"DeleteAccelerator":   jsonOperation((*world).deleteAccelerator),
		"ListTagsForResource": jsonOperation((*world).listAcceleratorTags),
		"TagResource":         jsonOperation((*world).tagAccelerator),
		"UntagResource":       jsonOperation((*world).untagAccelerator),
		"CreateListener":      once(jsonOperation((*world).createAcceleratorListener)),
		"ListListeners":       jsonOperation((*world).listAcceleratorListeners),
		"UpdateListener":      jsonOperation((*world).updateAcceleratorListener),
		"DeleteListener":      jsonOperation((*world).deleteAcceleratorListener),
		"CreateEndpointGroup": once(jsonOperation((*world).createEndpointGroup)),
		"ListEndpointGroups":  jsonOperation((*world).listEndpointGroups),
		"UpdateEndpointGroup": jsonOperation((*world).updateEndpointGroup),
		"DeleteEndpointGroup": jsonOperation((*world).deleteEndpointGroup),
		"AddEndpoints":        jsonOperation((*world).addEndpoints),
		"RemoveEndpoints":     jsonOperation((*world).removeEndpoints),
	}
}

// jsonReply is the body of an answer. The SDK's types have the wire's field names.
type jsonReply map[string]any

func jsonOperation[In any](handle func(*world, *In) (jsonReply, error)) operation {
	return func(w *world, c Call) ([]byte, error) {
		in := new(In)
		if err := json.Unmarshal(c.Body, in); err != nil {
			return nil, refuse("SerializationException", "%v", err)
		}
		reply, err := handle(w, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(reply)
	}
}

// once answers a repeated create as it answered the first.
func once(create operation) operation {
	return func(w *world, c Call) ([]byte, error) {
		var in struct{ IdempotencyToken string }
		if err := json.Unmarshal(c.Body, &in); err != nil || in.IdempotencyToken == "" || len(in.IdempotencyToken) > 255 {
			return nil, badArgument("IdempotencyToken must have 1 to 255 characters")
		}
		if w.accelerators.all == nil {
			w.accelerators.all = map[string]*GlobalAccelerator{}
		}
		if w.accelerators.replies == nil {
			w.accelerators.replies = map[string][]byte{}
		}
		key := c.Action + " " + in.IdempotencyToken
		if reply, ok := w.accelerators.replies[key]; ok {
			return reply, nil
		}
		reply, err := create(w, c)
		if err == nil {
			w.accelerators.replies[key] = reply
		}
		return reply, err
	}
}

func badArgument(format string, args ...any) *Error {
	return refuse("InvalidArgumentException", format, args...)
}

func overQuota(what string, limit int) *Error {
	return refuse("LimitExceededException", "The limit of %d %s has been reached", limit, what)
}

// acceleratorPage answers a list, whose default size is only ten.
func acceleratorPage[T any](w *world, field string, all map[string]T, token *string, size *int32) (jsonReply, error) {
	if size != nil && (*size < 1 || *size > 100) {
		return nil, badArgument("MaxResults must be between 1 and 100")
	}
	keys, next, ok := w.page(sortedKeys(all), token, cmp.Or(int(aws.ToInt32(size)), 10))
	if !ok {
		return nil, refuse("InvalidNextTokenException", "The token is not valid")
	}
	return jsonReply{field: convert(keys, func(key string) T { return all[key] }), "NextToken": next}, nil
}

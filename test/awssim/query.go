package awssim

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The query protocol maps almost one to one on the SDK's input and output types,
// so operations are written on those, and this file converts by reflection.

// query makes an operation of a function on the SDK's types.
func query[In, Out any](run func(*world, *In) (*Out, error)) operation {
	return func(w *world, c Call) ([]byte, error) {
		var in In
		for key, values := range c.Params {
			if !assign(reflect.ValueOf(&in).Elem(), strings.Split(key, "."), values[0]) {
				return nil, refuse("UnknownParameter", "The parameter %s=%s is not recognized", key, values[0])
			}
		}
		if c.Params.Get("DryRun") == "true" {
			return nil, &Error{http.StatusPreconditionFailed, "DryRunOperation", "Request would have succeeded, but DryRun flag is set."}
		}
		out, err := run(w, &in)
		if err != nil {
			return nil, err
		}
		if c.output != nil {
			detach(reflect.ValueOf(out).Elem())
			*c.output = out
			return nil, nil
		}
		e := encoder{service: c.Service}
		fmt.Fprintf(&e, "<%sResponse>", c.Action)
		if c.Service == EC2 {
			e.content(reflect.ValueOf(out).Elem())
		} else {
			e.element(c.Action+"Result", reflect.ValueOf(out))
		}
		fmt.Fprintf(&e, "</%sResponse>", c.Action)
		return e.Bytes(), nil
	}
}

// ec2Parameters are the fields that EC2's forms name neither as they are nor in the singular.
var ec2Parameters = map[string]string{
	"GroupDescription": "Description",
	"Groups":           "UserIdGroupPairs",
	"ResourceId":       "Resources",
	"SecurityGroupId":  "Groups",
}

const maxListLength = 10000

// assign stores text at a path such as Targets.member.1.Id.
func assign(v reflect.Value, path []string, text string) bool {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return assign(v.Elem(), path, text)
	case reflect.Struct:
		if len(path) == 0 {
			return false
		}
		for _, name := range []string{path[0], path[0] + "s", path[0] + "es", ec2Parameters[path[0]]} {
			if field := v.FieldByName(name); field.CanSet() {
				return assign(field, path[1:], text)
			}
		}
		return false
	case reflect.Slice:
		if len(path) == 0 { // an empty list, as opposed to an absent one
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
			return text == ""
		}
		if path[0] == "member" && len(path) > 1 {
			path = path[1:]
		}
		n, err := strconv.Atoi(path[0])
		if err != nil || n < 1 || n > maxListLength {
			return false
		}
		if n > v.Len() {
			v.Grow(n - v.Len())
			v.SetLen(n)
		}
		return assign(v.Index(n-1), path[1:], text)
	case reflect.String:
		v.SetString(text)
		return len(path) == 0
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		v.SetBool(b)
		return err == nil
	case reflect.Int32:
		n, err := strconv.ParseInt(text, 10, 32)
		v.SetInt(n)
		return err == nil
	default:
		return false
	}
}

// ec2Elements are the fields, by Type.Field or Field, whose element in EC2's
// replies is not the field's name with a small first letter.
var ec2Elements = map[string]string{
	"Addresses":                 "addressesSet",
	"Associations":              "associationSet",
	"AssignedIpv4Prefixes":      "assignedIpv4PrefixSet",
	"AssignedIpv6Prefixes":      "assignedIpv6PrefixSet",
	"Attachments":               "attachmentSet",
	"AvailabilityZone.State":    "zoneState",
	"AvailabilityZones":         "availabilityZoneInfo",
	"Entries":                   "entrySet",
	"Groups":                    "groupSet",
	"Instance.SecurityGroups":   "groupSet",
	"Instance.State":            "instanceState",
	"InstanceTypes":             "instanceTypeSet",
	"Instances":                 "instancesSet",
	"InternetGateways":          "internetGatewaySet",
	"Ipv4Prefixes":              "ipv4PrefixSet",
	"Ipv6Addresses":             "ipv6AddressesSet",
	"Ipv6Prefixes":              "ipv6PrefixSet",
	"NetworkInterfaces":         "networkInterfaceSet",
	"PrefixLists":               "prefixListSet",
	"PrivateIpAddresses":        "privateIpAddressesSet",
	"PublicIpAddress":           "ipAddress",
	"Reservations":              "reservationSet",
	"RouteTables":               "routeTableSet",
	"Routes":                    "routeSet",
	"SecurityGroup.Description": "groupDescription",
	"SecurityGroupRules":        "securityGroupRuleSet",
	"SecurityGroups":            "securityGroupInfo",
	"Subnets":                   "subnetSet",
	"Tags":                      "tagSet",
	"UserIdGroupPairs":          "groups",
	"Vpcs":                      "vpcSet",
}

type encoder struct {
	bytes.Buffer
	service Service
}

func (e *encoder) element(name string, v reflect.Value) {
	e.tag("<", name)
	e.content(reflect.Indirect(v))
	e.tag("</", name)
}

func (e *encoder) tag(opening, name string) {
	e.WriteString(opening)
	e.WriteString(name)
	e.WriteByte('>')
}

func (e *encoder) content(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			e.WriteString(v.Interface().(time.Time).UTC().Format("2006-01-02T15:04:05.000Z"))
			return
		}
		for i, name := range e.fieldNames(v.Type()) {
			if field := v.Field(i); !field.IsZero() {
				e.element(name, field)
			}
		}
	case reflect.Slice:
		name := "member"
		if e.service == EC2 {
			name = "item"
		}
		for i := range v.Len() {
			e.element(name, v.Index(i))
		}
	case reflect.String:
		_ = xml.EscapeText(e, []byte(v.String())) // a Buffer does not fail
	default:
		fmt.Fprint(e, v.Interface())
	}
}

// elementNames holds the result of [encoder.fieldNames] by type, which saves most of an encoding's time.
var elementNames sync.Map

type typeOfService struct {
	reflect.Type
	service Service
}

func (e *encoder) fieldNames(t reflect.Type) []string {
	key := typeOfService{t, e.service}
	if names, known := elementNames.Load(key); known {
		return names.([]string)
	}
	names := make([]string, t.NumField())
	for i := range names {
		name := t.Field(i).Name
		if e.service == EC2 {
			name = cmp.Or(ec2Elements[t.Name()+"."+name], ec2Elements[name], strings.ToLower(name[:1])+name[1:])
		}
		names[i] = name
	}
	elementNames.Store(key, names)
	return names
}

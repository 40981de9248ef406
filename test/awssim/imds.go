package awssim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	roleName  = "node"
	ttlHeader = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
)

// IMDS returns the metadata service of one instance. It requires IMDSv2 tokens.
func (s *Sim) IMDS(instanceID string) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w, done := s.read()
		i := w.instances[instanceID]
		done()
		travel(r.Context(), i.IMDSLatency)

		status, body := http.StatusOK, ""
		switch {
		case i.ID == "":
			status = http.StatusForbidden
		case i.IMDSStatus != 0:
			status = i.IMDSStatus
		case r.URL.Path == "/latest/api/token":
			status, body = issueToken(rw, r, i.ID)
		case !validToken(r.Header.Get("X-Aws-Ec2-Metadata-Token"), i.ID):
			status = http.StatusUnauthorized
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			status = http.StatusMethodNotAllowed
		default:
			w, done := s.read()
			items := w.metadata(i)
			done()
			if body = lookUp(items, r.URL.Path); body == "" {
				status = http.StatusNotFound
			}
		}
		rw.Header().Set("Content-Type", "text/plain")
		if status != http.StatusOK {
			rw.Header().Set("Content-Type", "text/html")
			body = fmt.Sprintf("<html><head><title>%d - %s</title></head></html>", status, http.StatusText(status))
		}
		rw.WriteHeader(status)
		_, _ = rw.Write([]byte(body)) // a caller that has gone needs no reply
	})
}

// issueToken puts the instance and the expiry in the token, so none is stored.
func issueToken(rw http.ResponseWriter, r *http.Request, instance string) (status int, token string) {
	ttl, err := strconv.Atoi(r.Header.Get(ttlHeader))
	switch {
	case r.Method != http.MethodPut:
		return http.StatusMethodNotAllowed, ""
	case r.Header.Get("X-Forwarded-For") != "":
		return http.StatusForbidden, ""
	case err != nil || ttl < 1 || ttl > 21600:
		return http.StatusBadRequest, ""
	}
	rw.Header().Set(ttlHeader, strconv.Itoa(ttl))
	return http.StatusOK, fmt.Sprintf("%s.%d", instance, time.Now().Unix()+int64(ttl))
}

func validToken(token, instance string) bool {
	expiry, err := strconv.ParseInt(strings.TrimPrefix(token, instance+"."), 10, 64)
	return err == nil && time.Now().Unix() <= expiry
}

// lookUp returns an item, or the listing of a directory.
func lookUp(items map[string]string, path string) string {
	path = strings.TrimSuffix(path, "/")
	if value := items[path]; value != "" {
		return value
	}
	children := map[string]bool{}
	for item := range items {
		if rest, ok := strings.CutPrefix(item, path+"/"); ok && rest != "" {
			children[strings.SplitAfter(rest, "/")[0]] = true
		}
	}
	names := sortedKeys(children)
	if strings.HasSuffix(path, "/macs") {
		slices.Reverse(names) // the primary ENI need not come first
	}
	return strings.Join(names, "\n")
}

func (w *world) metadata(i Instance) map[string]string {
	items := map[string]string{
		"instance-id":                    i.ID,
		"instance-type":                  i.Type,
		"instance-life-cycle":            "on-demand",
		"placement/region":               w.sim.region,
		"placement/availability-zone":    i.Zone,
		"placement/availability-zone-id": zoneID(i.Zone),
		"mac":                            i.ENIs[0].MAC,
		"local-ipv4":                     lines(i.IPv4()),
		"ipv6":                           lines(i.IPv6()),
		"public-ipv4":                    lines(i.ENIs[0].PublicIPv4),
		"hostname":                       i.Hostname,
		"local-hostname":                 i.Hostname,
		"events/maintenance/scheduled":   "[]",
		"iam/security-credentials/" + roleName: jsonText(map[string]string{
			"Code": "Success", "Type": "AWS-HMAC", "AccessKeyId": i.AccessKey(), "SecretAccessKey": "secret", "Token": "token",
			"Expiration": time.Now().Add(6 * time.Hour).UTC().Format(time.RFC3339),
		}),
	}
	if public := i.ENIs[0].PublicIPv4; public.IsValid() {
		items["public-hostname"] = fmt.Sprintf("ec2-%s.%s.compute.amazonaws.com", strings.ReplaceAll(public.String(), ".", "-"), w.sim.region)
	}
	for n, e := range i.ENIs {
		dir, subnet := "network/interfaces/macs/"+e.MAC+"/", w.subnets[e.Subnet]
		if e.HalfAttached {
			items[dir] = "listed"
			continue
		}
		items[dir+"mac"] = e.MAC
		items[dir+"interface-id"] = e.ID
		items[dir+"device-number"] = strconv.Itoa(n)
		items[dir+"subnet-id"] = e.Subnet
		items[dir+"vpc-id"] = subnet.VPC
		items[dir+"subnet-ipv4-cidr-block"] = lines(subnet.IPv4)
		items[dir+"subnet-ipv6-cidr-blocks"] = lines(subnet.IPv6)
		items[dir+"security-group-ids"] = strings.Join(e.SecurityGroups, "\n")
		items[dir+"local-hostname"] = i.Hostname
		items[dir+"local-ipv4s"] = lines(e.IPv4...)
		items[dir+"ipv6s"] = lines(e.IPv6...)
		items[dir+"ipv4-prefix"] = lines(e.PrefixesOf(IPv4)...)
		items[dir+"ipv6-prefix"] = lines(e.PrefixesOf(IPv6)...)
		if e.PublicIPv4.IsValid() {
			items[dir+"public-ipv4s"] = lines(e.PublicIPv4)
			items[dir+"ipv4-associations/"+e.PublicIPv4.String()] = lines(first(e.IPv4))
		}
	}
	maps.Copy(items, i.Metadata)

	out := map[string]string{"/latest/dynamic/instance-identity/document": jsonText(map[string]string{
		"instanceId": i.ID, "instanceType": i.Type, "region": w.sim.region, "availabilityZone": i.Zone,
		"accountId": Account, "privateIp": lines(i.IPv4()),
	})}
	for path, value := range items {
		if value != "" {
			out["/latest/meta-data/"+path] = value
		}
	}
	return out
}

func lines[T interface {
	netip.Addr | netip.Prefix
	IsValid() bool
	String() string
}](values ...T) string {
	if !first(values).IsValid() {
		return ""
	}
	return strings.Join(convert(values, T.String), "\n")
}

func jsonText(fields map[string]string) string { return string(must(json.Marshal(fields))) }

// SetMetadata sets one item under /latest/meta-data/; an empty value makes it absent.
func (s *Sim) SetMetadata(instanceID, path, value string) {
	s.UpdateInstance(instanceID, func(i *Instance) { i.Metadata[path] = value })
}

// InterruptSpot gives two minutes' notice of an action: terminate, stop or hibernate.
func (s *Sim) InterruptSpot(instanceID, action string) {
	s.SetMetadata(instanceID, "spot/instance-action",
		jsonText(map[string]string{"action": action, "time": time.Now().Add(2 * time.Minute).UTC().Format(time.RFC3339)}))
}

// RecommendRebalance warns that a spot instance is likely to be interrupted.
func (s *Sim) RecommendRebalance(instanceID string) {
	s.SetMetadata(instanceID, "events/recommendations/rebalance",
		jsonText(map[string]string{"noticeTime": time.Now().UTC().Format(time.RFC3339)}))
}

// SetLifecycleState sets the state that Auto Scaling is taking the instance to, such as Terminated.
func (s *Sim) SetLifecycleState(instanceID, state string) {
	s.SetMetadata(instanceID, "autoscaling/target-lifecycle-state", state)
}

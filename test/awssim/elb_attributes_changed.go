package awssim

import "maps"

// ChangedAttributes returns the attributes that differ from those of a new group of its kind.
func (g TargetGroup) ChangedAttributes() Attributes {
	return targetGroupAttributes(g).changed(g.Attributes)
}

// ChangedAttributes returns the attributes that differ from those of a new load balancer of its kind.
func (lb LoadBalancer) ChangedAttributes() Attributes {
	return loadBalancerAttributes(lb).changed(lb.Attributes)
}

// ChangedAttributes returns the attributes that differ from those of a new listener of its kind.
func (l Listener) ChangedAttributes() Attributes { return listenerAttributes(l).changed(l.Attributes) }

func (s schema) changed(a Attributes) Attributes {
	a = maps.Clone(a)
	maps.DeleteFunc(a, func(key, value string) bool { return s[key].initial == value })
	return a
}

package main

import (
	"fmt"
	"slices"
	"strings"
)

type roleName string

const (
	nodeRole   roleName = "node"
	leaderRole roleName = "leader"
)

type roleList []roleName

func (l roleList) has(role roleName) bool { return slices.Contains(l, role) }

func (l *roleList) Type() string { return "roles" }

func (l *roleList) String() string {
	var names []string
	for _, role := range *l {
		names = append(names, string(role))
	}
	return strings.Join(names, ",")
}

func (l *roleList) Set(value string) error {
	items := listItems(value)
	if len(items) == 0 {
		items = []string{""}
	}
	*l = make(roleList, len(items))
	for i, item := range items {
		if err := newChoice(&(*l)[i], nodeRole, leaderRole).Set(item); err != nil {
			return fmt.Errorf("role %q: %w", item, err)
		}
	}
	return nil
}

package awsapi

import (
	"context"
	"fmt"
)

// Pages is what the SDK's paginators have in common.
type Pages[Output, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Output, error)
}

// EachPage calls use for every page of a list of what. After an error the list is not whole.
func EachPage[Output, Options any](ctx context.Context, what string, pages Pages[Output, Options], use func(*Output)) error {
	for pages.HasMorePages() {
		out, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list %s: %w", what, err)
		}
		use(out)
	}
	return nil
}

// Collect returns the items of every page of a list of what. After an error the list is not whole.
func Collect[Output, Options, Item any](ctx context.Context, what string, pages Pages[Output, Options], items func(*Output) []Item) ([]Item, error) {
	var all []Item
	err := EachPage(ctx, what, pages, func(out *Output) { all = append(all, items(out)...) })
	return all, err
}

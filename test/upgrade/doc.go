// Package upgrade holds the current code to what each release left behind and
// promised. A folder under testdata was recorded by running one release:
//
//   - stories/ has every write that its leader made to AWS and Kubernetes;
//   - hosts/ has the files that it wrote on a host of each distribution;
//   - node.yaml has a Node that it initialised;
//   - names.txt has the names and idempotency tokens that it derived;
//   - flags.txt, metrics.txt, output.txt and api.txt have its interfaces.
//
// The recordings are never edited to make a test pass. CONTRIBUTING.md says how
// the next release is recorded.
//
// The tests import nothing from internal/ and spell out the product's names, so
// that a rename in the product cannot carry the tests along with it.
package upgrade

package scenario

import (
	"testing"

	"github.com/dualstack-agent/node-agent/test/bed"
)

func TestMain(m *testing.M) { bed.Main(m) }

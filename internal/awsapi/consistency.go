package awsapi

import "time"

// ConsistencyWindow is how long a read may still miss a write. AWS promises no
// bound, and in practice it is seconds. It is a fact about AWS, so it does not
// follow the resync period.
// https://docs.aws.amazon.com/ec2/latest/devguide/eventual-consistency.html
const ConsistencyWindow = time.Minute

package awssim

// Shield is simulated for the AWS Load Balancer Controller, which asks whether the account has Shield Advanced.
const Shield Service = "shield"

func shieldOperations() map[string]operation {
	return map[string]operation{
		"GetSubscriptionState": func(*world, Call) ([]byte, error) { return []byte(`{"SubscriptionState":"INACTIVE"}`), nil },
	}
}

package awssim

// acceleratorState is Global Accelerator's part of the world.
type acceleratorState struct{}

func (a acceleratorState) clone() acceleratorState { return a }

func acceleratorOperations() map[string]operation { return nil }

package keys

// AdoptRanges is "true" on a Node whose pod ranges may stay although the agent did not give them.
const AdoptRanges = Adopt

// The ConfigMaps that hold the records of --pod-cidrs and --pod-routes.
const (
	PodRangeRecords = Component + "-pod-ranges"
	PodRouteRecords = Component + "-pod-routes"
)

//go:build !race

package bed

const raceDetector = false

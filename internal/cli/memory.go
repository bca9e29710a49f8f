package cli

import "os"

// heapFloor is how much a short run may allocate before its first collection.
const heapFloor = 40 << 20

// collectLess spaces garbage collections out. A streaming run keeps only a few megabytes alive, so by
// default it would collect hundreds of times a second. The ballast is never written to, so it takes
// no real memory itself.
func collectLess() (ballast []byte) {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	return make([]byte, heapFloor/2)
}

package diag

import "strconv"

// Count gives "1 file" or "2 files", for a noun whose plural adds an s.
func Count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return strconv.Itoa(number) + " " + noun
}

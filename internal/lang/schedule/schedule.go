// Package schedule writes times as cron schedules.
package schedule

import (
	"fmt"
	"time"
)

// At is the five-field schedule that names the minute of a time, in that time's own zone.
func At(moment time.Time) string {
	return fmt.Sprintf("%d %d %d %d %d", moment.Minute(), moment.Hour(), moment.Day(), moment.Month(), moment.Weekday())
}

package acp

import (
	"testing"
	"time"
)

func TestAResetTimeIsReadFromAnAgentsWords(t *testing.T) {
	now := time.Date(2027, time.January, 4, 16, 0, 20, 0, time.UTC)
	const unknown = -1
	for text, want := range map[string]time.Duration{
		"Try again in 2 days 3 hours 5 minutes":           51*time.Hour + 5*time.Minute,
		"Your quota will reset after 1h2m3s":              time.Hour + 2*time.Minute + 3*time.Second,
		"Please try again in 1.5s":                        1500 * time.Millisecond,
		"or try again at 5:05 PM":                         65*time.Minute - 20*time.Second,
		"You've hit your limit · resets 12am (UTC)":       8*time.Hour - 20*time.Second,
		"You've hit your limit · resets 3pm (Not/A_Zone)": 23*time.Hour - 20*time.Second,
		"resets 4pm":                           -20 * time.Second,
		"try again at Jan 9th, 2027 3:05 PM":   unknown,
		"Rate limit exceeded. Try again later": unknown,
	} {
		got := resetTime(text, now)
		if got.IsZero() != (want == unknown) || (want != unknown && got.Sub(now) != want) {
			t.Errorf("%q gives %v, want %v from now", text, got, want)
		}
	}
}

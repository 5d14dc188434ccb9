package acp

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// The codes with which agents refuse a prompt at a usage limit.
const (
	quotaExceededCode = -32003 // the protocol's, which Claude Code and Codex send
	tooManyRequests   = 429    // Gemini CLI and Qwen Code
)

var (
	// limitInError knows the agents that pass a provider's words on under a general code.
	limitInError = regexp.MustCompile(`(?i)usage limit|rate limit|too many requests|You['’]ve hit your|` +
		`exceeded your current quota|exhausted your (daily )?(quota|capacity)`)
	// limitInAnswer is narrow, since an agent's own words may well be about rate limits.
	limitInAnswer = regexp.MustCompile(
		`^(You['’]ve (hit|reached) your (\S+ ){0,2}limit\b|You['’]re out of (extra )?usage|` +
			`Claude AI usage limit reached|exceeded retry limit, last status: 429)`,
	)
)

// quotaError gives the fault for an agent's error that tells of a usage limit, or else nil.
func (l *link) quotaError(answer *sdk.RequestError, said refusal) error {
	var data struct {
		ErrorKind string
		ResetsAt  time.Time
	}
	_ = json.Unmarshal(answer.Data, &data) // its shape is the agent's own
	coded := answer.Code == quotaExceededCode || answer.Code == tooManyRequests || data.ErrorKind == "rate_limit"
	if !coded && !limitInError.MatchString(said.text) {
		return nil
	}
	return quotaFault(l.agent.Name, said, data.ResetsAt)
}

// quotaInAnswer gives the fault for a turn that ended as if it were done, with a usage limit as its last words.
func (t *turn) quotaInAnswer() error {
	answer := t.journal.State.Answer
	if answer == nil || answer.From.RunID != t.Run.ID {
		return nil
	}
	text := strings.TrimSpace(answer.Text)
	lastLine := text[strings.LastIndex(text, "\n")+1:]
	if !limitInAnswer.MatchString(lastLine) {
		return nil
	}
	return quotaFault(t.link.agent.Name, refusal{run.Clip(strings.TrimRight(lastLine, ". "), errorBytes)}, time.Time{})
}

// maxReset is the longest that any plan's limit lasts. A later time is taken for a mistake.
const maxReset = 32 * 24 * time.Hour

func quotaFault(name string, said refusal, resetsAt time.Time) error {
	now := time.Now()
	if resetsAt.IsZero() {
		resetsAt = resetTime(said.text, now)
	}
	problem := failure(fault.AgentQuota, "%s has reached its usage limit: %w.", name, said).
		Try("Wait until it resets, or continue with another agent.")
	if left := resetsAt.Sub(now); left > 0 && left <= maxReset {
		problem.RetryAfter = left
	}
	return problem
}

var (
	resetEpoch = regexp.MustCompile(`\|(\d{10})\b`)
	resetSpan  = regexp.MustCompile(`(?i)(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+[ ,]*)+)`)
	spanPart   = regexp.MustCompile(`([\d.]+) ?(ms|[dhms])`)
	resetClock = regexp.MustCompile(
		`(?i)(?:again at|resets(?: at)?) (\d{1,2})(?::(\d\d))? ?([ap])m(?: \(([\w/+-]+)\))?`,
	)

	spanUnits = map[string]time.Duration{
		"d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second, "ms": time.Millisecond,
	}
)

// resetTime reads "|1767225600", "try again in 2 hours 5 minutes" and "resets 3pm (Europe/London)". It is zero
// for anything else.
func resetTime(text string, now time.Time) time.Time {
	if match := resetEpoch.FindStringSubmatch(text); match != nil {
		seconds, _ := strconv.ParseInt(match[1], 10, 64) // ten digits
		return time.Unix(seconds, 0)
	}
	if match := resetSpan.FindStringSubmatch(text); match != nil {
		at := now
		for _, part := range spanPart.FindAllStringSubmatch(strings.ToLower(match[1]), -1) {
			amount, _ := strconv.ParseFloat(part[1], 64) // zero if it is no number
			at = at.Add(time.Duration(min(amount*float64(spanUnits[part[2]]), 2*float64(maxReset))))
		}
		return at
	}
	if match := resetClock.FindStringSubmatch(text); match != nil {
		return nextClockTime(match[1], match[2], strings.EqualFold(match[3], "p"), match[4], now)
	}
	return time.Time{}
}

func nextClockTime(hours, minutes string, afternoon bool, zoneName string, now time.Time) time.Time {
	// An agent names the zone of the computer that it runs on, so ours serves if the name is unknown here.
	if zone, err := time.LoadLocation(zoneName); zoneName != "" && err == nil {
		now = now.In(zone)
	}
	hour, _ := strconv.Atoi(hours)     // digits
	minute, _ := strconv.Atoi(minutes) // digits, or none for zero
	hour %= 12
	if afternoon {
		hour += 12
	}
	at := time.Date(now.Year(), now.Month(), now.Day(), hour, minute, 0, 0, now.Location())
	// The seconds are left out, so a time in this very minute is not tomorrow's.
	if now.Sub(at) > time.Minute {
		return at.AddDate(0, 0, 1)
	}
	return at
}

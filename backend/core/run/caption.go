package run

import (
	"crypto/rand"
	"fmt"
	"strings"

	"hecate/backend/platform/snip"
)

// Verb is what a call does, in the words of the timeline.
type Verb string

const (
	VerbRead    Verb = "read"
	VerbList    Verb = "list"
	VerbSearch  Verb = "search"
	VerbFind    Verb = "find"
	VerbEdit    Verb = "edit"
	VerbWrite   Verb = "write"
	VerbPropose Verb = "propose"
	VerbRun     Verb = "run"
	VerbCheck   Verb = "check"
	VerbCall    Verb = "call"
	VerbFetch   Verb = "fetch"
	VerbLookUp  Verb = "look_up"
	VerbStart   Verb = "start"
	VerbType    Verb = "type"
	VerbWait    Verb = "wait"
	VerbStop    Verb = "stop"
	VerbInspect Verb = "inspect"
	VerbBrowse  Verb = "browse"
	VerbVerify  Verb = "verify"
	VerbAsk     Verb = "ask"
	VerbPlan    Verb = "plan"
	VerbLoad    Verb = "load"
	VerbRequest Verb = "request"
	VerbHook    Verb = "hook"
)

// tenses holds each verb as a request, in progress, and done.
var tenses = map[Verb][3]string{
	VerbRead:    {"Read", "Reading", "Read"},
	VerbList:    {"List", "Listing", "Listed"},
	VerbSearch:  {"Search for", "Searching for", "Searched for"},
	VerbFind:    {"Find", "Finding", "Looked for"},
	VerbEdit:    {"Edit", "Editing", "Edited"},
	VerbWrite:   {"Write", "Writing", "Wrote"},
	VerbPropose: {"Propose a change to", "Proposing a change to", "Proposed a change to"},
	VerbRun:     {"Run", "Running", "Ran"},
	VerbCheck:   {"Check", "Checking", "Checked"},
	VerbCall:    {"Call", "Calling", "Called"},
	VerbFetch:   {"Fetch", "Fetching", "Fetched"},
	VerbLookUp:  {"Look up", "Looking up", "Looked up"},
	VerbStart:   {"Start", "Starting", "Started"},
	VerbType:    {"Type", "Typing", "Typed"},
	VerbWait:    {"Wait for", "Waiting for", "Waited for"},
	VerbStop:    {"Stop", "Stopping", "Stopped"},
	VerbInspect: {"Inspect", "Inspecting", "Inspected"},
	VerbBrowse:  {"Browse", "Browsing", "Browsed"},
	VerbVerify:  {"Run the check", "Running the check", "Ran the check"},
	VerbAsk:     {"Ask", "Asking", "Asked"},
	VerbPlan:    {"Update", "Updating", "Updated"},
	VerbRequest: {"Allow", "Allowing", "Allowed"},
	VerbHook:    {"Run the hook", "Running the hook", "Ran the hook"},
	VerbLoad:    {"Load the skill", "Loading the skill", "Loaded the skill"},
}

// Caption names a call in a line: "Run" and "go test ./...".
type Caption struct {
	Verb    Verb   `json:"verb,omitempty"`
	Subject string `json:"subject,omitempty"`
	// HideArguments means that the call's step says this much, and leaves the arguments out.
	HideArguments bool `json:"discreet,omitempty"`
}

// Imperative is the verb as a request.
func (c Caption) Imperative() string { return tenses[c.Verb][0] }

// Clip cuts text to at most limit bytes, on a character boundary, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return snip.Head(text, max(limit-len(mark), 0)) + mark
}

// NewID makes an unguessable id such as "run_k3v9x2m7q4w8z5n6".
func NewID(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:16])
}

// Dollars writes micro-USD for a person, with enough digits to show a small amount.
func Dollars(micros int64) string {
	digits := strings.TrimRight(fmt.Sprintf("%06d", micros%1e6), "0")
	return fmt.Sprintf("$%d.%s", micros/1e6, digits+strings.Repeat("0", max(2-len(digits), 0)))
}

package client

import (
	"slices"
	"strings"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
)

// Offer is a way to approve that also allows similar steps later.
type Offer struct {
	ID     string // always, edits or packages
	Label  string // safe to print
	Answer engine.Answer
}

// Offers lists the offers that apply to an approval.
func Offers(review engine.Review) (offers []Offer) {
	requests := AccessRequests(review)
	rules := savableRules(review)
	if len(requests) > 0 && review.Folder != "" {
		offers = append(offers, Offer{"always", "always allow in this folder",
			engine.Answer{Decision: "approve", Scope: engine.ScopeFolder}})
	} else if len(rules) > 0 {
		offers = append(
			offers,
			Offer{"always", "always allow `" + EscapeInvisible(strings.Join(rules, "`, `")) + "` here",
				engine.Answer{Decision: "approve", SaveRules: rules}},
		)
	}
	if slices.ContainsFunc(review.Calls, func(call run.CallReview) bool { return call.Verdict.AllowEdits }) {
		answer := engine.Answer{Decision: "approve", AllowEdits: true}
		offers = append(offers, Offer{"edits", "allow edits in this task", answer})
	}
	has := func(all []run.Access, kind string) bool {
		return slices.ContainsFunc(all, func(a run.Access) bool { return a.Kind == kind })
	}
	if (has(requests, run.GrantHost) || has(requests, run.GrantLogin)) &&
		!has(slices.Concat(requests, review.Sandbox.Granted), run.GrantPackages) {
		answer := engine.Answer{Decision: "approve", InstallPackages: true}
		offers = append(offers, Offer{"packages", "also let it install packages", answer})
	}
	return offers
}

// AccessRequests lists the access that an approval's calls ask for.
func AccessRequests(review engine.Review) (requests []run.Access) {
	if review.Hooks != nil {
		return []run.Access{{Kind: run.GrantHooks, Target: review.Hooks.Digest}}
	}
	for _, call := range review.Calls {
		if call.Preview != nil && call.Preview.Access != nil {
			requests = append(requests, call.Preview.Access.Access)
		}
	}
	return requests
}

// savableRules returns the rules that would allow these calls from now on, or none if some part would still ask.
func savableRules(review engine.Review) (rules []string) {
	for _, call := range review.Calls {
		for _, part := range call.Verdict.Parts {
			rules = append(rules, part.Rule)
			if part.Rule == "" || review.Folder == "" {
				return nil
			}
		}
	}
	return rules
}

package acp

import (
	"testing"

	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/test"
)

func TestARefusedRenewalAsksForASignInAndOffersNoGrant(t *testing.T) {
	for _, g := range []Agent{claudeCode, codex, opencode} {
		report := sandbox.Report{
			Refusals: []sandbox.Refusal{{Kind: "host", Target: g.renewalHosts[0], Grantable: true}},
		}
		err := plan{agent: g}.withReport(failure(AgentFailed, "It failed."), report)
		test.Equal(t, g.Name, fault.Of(err).Kind, AuthRequired)
		test.Equal(t, "grants on offer", len(refusalsOf(err)), 0)
	}
}

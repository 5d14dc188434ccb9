package acp

import (
	"context"
	"path"
	"slices"
	"strings"

	"hecate/backend/sandbox"
)

// desktopVariables let an agent that is not confined find its settings, the network, a browser and the keyring.
var desktopVariables = strings.Fields(
	`XDG_* DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS BROWSER SSH_AUTH_SOCK
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NPM_CONFIG_OFFLINE`,
)

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ToUpper(pattern), strings.ToUpper(name))
		return matched
	})
}

// environment never has a variable of Hecate's own, whatever the agent names. A built-in agent that uses
// Hecate's providers gets none of its vendor's, since those hold the keys.
func (g Agent) environment(ctx context.Context, confined, metered bool) (env []string) {
	names := slices.Sorted(slices.Values(sandbox.VariableNames(ctx)))
	wanted, withheld := []string{"SHELL", "DO_NOT_TRACK"}, []string{"HECATE_*", "PROVIDER_*"}
	if g.Custom || !metered {
		wanted = append(wanted, g.Env...)
	}
	if confined {
		withheld = append(append(withheld, desktopVariables...), g.dirVariable, "HOME")
		if !slices.ContainsFunc(names, func(name string) bool { return matches(name, g.cloudSwitch) }) {
			withheld = append(withheld, g.cloudVariables...)
		}
	} else {
		wanted = append(append(wanted, desktopVariables...), g.dirVariable)
	}
	for _, name := range names {
		if matches(name, wanted...) && !matches(name, withheld...) {
			value, _ := sandbox.Variable(ctx, name)
			env = append(env, name+"="+value)
		}
	}
	return env
}

// maskVariables keeps the agent's keys out of the journal when one of its commands prints them.
func (l *link) maskVariables(secrets *sandbox.Secrets) {
	for _, variable := range l.env {
		name, value, _ := strings.Cut(variable, "=")
		if matches(name, "*_KEY", "*_TOKEN", "*_SECRET") {
			secrets.AddFound(name, value)
		}
	}
}

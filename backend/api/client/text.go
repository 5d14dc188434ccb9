package client

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"hecate/backend/core/run"
)

// DescribeSandbox says what approved commands will be able to touch.
func DescribeSandbox(c run.Confinement) string {
	network := "no network"
	if c.Network {
		network = "the network"
	}
	if c.Kind == "none" {
		return NoSandboxWarning
	}
	text := "Sandboxed: commands get " + EscapeInvisible(c.Workspace) + ", your toolchain and " + network + "."
	var granted []string
	for _, access := range c.Granted {
		granted = append(granted, EscapeInvisible(access.Describe()))
	}
	if len(granted) > 0 {
		text += " Also allowed: " + strings.Join(granted, ", ") + "."
	}
	return text
}

// NoSandboxWarning is on every approval where commands have no sandbox.
const NoSandboxWarning = "There is no sandbox here: commands run with all your rights."

// NoSandboxTitle names the request to accept that there is no sandbox.
const NoSandboxTitle = "Run commands without a sandbox"

// DescribeNoSandbox says what that request means, and how to do without it.
func DescribeNoSandbox(n run.NoSandbox) string {
	return strings.TrimSpace(run.NoSandboxReason + "\n" + n.Cause + "\n" + n.Remedy)
}

// DescribeMCPTarget says where a call to an MCP server would go.
func DescribeMCPTarget(target run.MCPTarget) string {
	server, address := EscapeInvisible(target.Server), EscapeInvisible(target.Address)
	return "The MCP server " + server + " acts outside the sandbox: " + address
}

// EscapeInvisible spells out every character that would be invisible, for text that is being approved.
func EscapeInvisible(text string) string {
	return Escape(text, func(r rune) bool {
		return (!unicode.IsPrint(r) && r != '\t') ||
			unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	})
}

// Escape writes each hidden character like <U+202E>.
func Escape(text string, hidden func(rune) bool) string {
	var shown strings.Builder
	for _, r := range text {
		if hidden(r) {
			fmt.Fprintf(&shown, "<U+%04X>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

// DescribeAccess says what the agent asks for, and why.
func DescribeAccess(r run.AccessRequest) string {
	text := "Allow " + EscapeInvisible(r.Describe()) + " for this task"
	if r.Kind == run.GrantPackages {
		sources := append([]string{"the public registries"}, r.Mirrors...)
		text += ", from " + EscapeInvisible(strings.Join(sources, ", ")) + " and no other host"
	}
	return text + ". The agent says: " + EscapeInvisible(r.Reason)
}

// HooksTitle names the request to run a repository's hooks.
const HooksTitle = "Run this repository's hooks"

// DescribeHooks gives each hook's command, and then the scripts.
func DescribeHooks(review run.HookReview) string {
	lines := []string{run.HooksReason}
	for _, h := range review.Hooks {
		when := strings.Join(strings.Fields(h.Event+" "+h.Matcher+" "+h.If), " ")
		lines = append(lines, "", when+", from "+h.Source+":", h.Command)
	}
	for _, script := range review.Scripts {
		lines = append(lines, "", "The script "+script.Path+":", cmp.Or(strings.TrimSpace(script.Text), "(not text)"))
	}
	lines = strings.Split(strings.Join(lines, "\n"), "\n")
	for i, line := range lines {
		lines[i] = EscapeInvisible(line)
	}
	return strings.Join(lines, "\n")
}

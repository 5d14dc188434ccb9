//go:build limits && linux

package cli

// untested holds the rows of docs/limits.md that have no case, by the reason.
var untested = map[string][]string{
	"It is a wait of a minute or more.": {
		"Time for a body to arrive",
		"A stream's reader that has stopped",
		"A contestant's check",
		"A check's time; its recorded output",
		"Time",
		"Silence in a model call",
		"A server's start; a call",
		"`wait_for_task`",
		"Silence outside approvals",
		"A wait for a provider",
	},
	"It comes only from a public address, so the price package tests it.": {
		"A source of the price catalog",
	},
	"It is a count of things kept or at work, which no one input passes.": {
		"Changes to settings that are listed",
		"Runs at once",
		"A schedule's history",
		"Idle chats that keep their sandbox",
		"Idle servers",
		"Connections to a forwarded port",
		"A label",
		"Runs in a trace",
		"Spans that wait for the collector",
	},
	"It goes by the machine's size. The sandbox's own tests set it low, and pass it.": {
		"A sandbox's memory", "A sandbox's processes and threads", "A sandbox's temporary files",
		"What a sandbox writes to a disk",
	},
	"It takes too long to store so much.": {
		"Stored files", "All isolated workspaces", "All checkpoints", "The entries of any one folder in it",
		"The search for secrets to mask", "The search for secrets in commits",
	},
	"It shapes what is shown of something that another row has bounded.": {
		"A page of a list",
		"An approval's summary",
		"A call's result and output in the timeline",
		"Text that a model has at once",
		"Images that a model has at once",
		"An image as a model gets it",
		"`read_attachment`, `search_attachment`",
		"Memory in a prompt",
		"Files whose changed lines are counted",
		"A diff from Hecate's own MCP server",
		"A prompt with its attachments",
		"MCP tools that a model has at once",
	},
	"It needs a system with no broker.":                 {"Ignored entries that are saved with no broker"},
	"It needs the window.":                              {"Files dropped on the window at once"},
	"The browser enforces it, in its own memory.":       {"The origin's storage"},
	"It is the check of a project's name and its text.": {"Other names and texts"},
}

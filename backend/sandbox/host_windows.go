package sandbox

import (
	"context"

	"hecate/backend/sandbox/parser"
	"hecate/backend/sandbox/probes"
)

// BecomeHelper must be the first call in main and in TestMain. It never
// returns in a process that was started as a parser or a probe.
func BecomeHelper() {
	parser.Main()
	probes.Main()
}

// chosenIsolation is always none.
func chosenIsolation() Isolation {
	return Isolation{
		Kind: "none",
		Detail: "Commands run in Job Objects, so they end with their run, " +
			"but on Windows they can reach all your files and the network.",
		Remedy: "Read each command before you approve it, or run Hecate under WSL 2 with bubblewrap.",
	}
}

func startHost(ctx context.Context, spec Spec) (host, error) { return startUnconfined(ctx, spec) }

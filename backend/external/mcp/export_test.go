package mcp

import (
	"context"
	"testing"
	"time"
)

var (
	Alias = alias
	Parse = parse
)

// ReportProgressEvery holds until the test ends.
func ReportProgressEvery(t *testing.T, interval time.Duration) {
	usual := progressInterval
	progressInterval = interval
	t.Cleanup(func() { progressInterval = usual })
}

// Sweep frees what the sweeper would, were every secret old enough.
func (s *Servers) Sweep(ctx context.Context) { s.vault.sweep(ctx, time.Now().Add(time.Hour)) }

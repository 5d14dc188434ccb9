package codeintel

import (
	"context"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"hecate/backend/files/workspace"
	"hecate/backend/platform/fspath"
)

const (
	probeTimeout  = 5 * time.Second
	maxProbeBytes = 4 << 10
	// nativeTypeScript is the first major version whose tsc is a language server.
	nativeTypeScript = 7
)

// The stages of a provider. Only a real query shows that it works.
const (
	InstalledUnverified = "installed_unverified"
	Unavailable         = "unavailable"
)

// Capability is a provider as its version probe shows it.
type Capability struct {
	Discovery
	Stage      string
	Version    string // empty if the program gave none that is recognised
	Operations []Operation
}

// Capabilities asks each trusted provider for its version, and nothing more.
func (p Project) Capabilities(ctx context.Context) (all []Capability, err error) {
	if err := p.checkWorkspace(); err != nil {
		return nil, err
	}
	err = p.bounded(ctx, func(ctx context.Context, t trust) error {
		var found []Discovery
		for _, by := range providers {
			found = append(found, p.discover(t, by, "."))
		}
		c, err := p.confine(ctx, t, found...)
		if err != nil {
			return err
		}
		defer c.close()
		all = make([]Capability, len(found))
		var probes sync.WaitGroup
		for i, program := range found {
			probes.Go(func() { all[i] = c.probe(ctx, program) })
		}
		probes.Wait()
		return ctx.Err()
	})
	return all, err
}

// versionLine matches each provider's own way to say it, so that no other output passes for a version.
var versionLine = regexp.MustCompile(
	`(?m)^(?:golang\.org/x/tools/gopls|Version|ast-grep|rust-analyzer|(?:\w+ )?clangd version) ` +
		`v?(\d{1,4}\.\d{1,4}\.\d{1,4}(?:-[0-9A-Za-z.-]{1,40})?)(?:[+\s]|$)`,
)

func (c *querySandbox) probe(ctx context.Context, program Discovery) Capability {
	result := Capability{Discovery: program, Stage: Unavailable}
	if program.Path == "" {
		return result
	}
	if program.by.version == nil || program.script != "" {
		result.Stage, result.Operations, result.Version = InstalledUnverified, semantic, program.packageVersion()
		return result
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p := c.start(ctx, program, program.by.version, nil, nil)
	said, err := io.ReadAll(io.LimitReader(p.output, maxProbeBytes+1))
	answered := p.stop() && p.exit.Code == 0 && err == nil && len(said) <= maxProbeBytes
	if match := versionLine.FindSubmatch(said); answered && match != nil {
		result.Version = string(match[1])
	}
	switch {
	case program.by == astGrep: // No version of it is required, so only a search can rule it out.
		result.Stage, result.Operations = InstalledUnverified, []Operation{StructuralSearch}
	case !answered:
		result.Problem = program.Provider + " failed when asked for its version. The user can install it with `" +
			program.by.install + "`."
	case program.by == tsc && major(result.Version) < nativeTypeScript:
		result.Problem = "This tsc is not TypeScript 7 or later, and its tsserver or node was not found."
	default:
		result.Stage, result.Operations = InstalledUnverified, semantic
	}
	return result
}

var manifestVersion = regexp.MustCompile(`(?m)^\s*"version": *"(\d{1,4}\.\d{1,4}\.\d{1,4})["-]`)

// packageVersion reads the version of an npm package that cannot be asked for it.
func (d Discovery) packageVersion() string {
	dir := filepath.Dir(fspath.Real(d.Path))
	if d.script != "" {
		dir = filepath.Dir(filepath.Dir(d.script))
	}
	root, err := workspace.Open(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	manifest, _ := root.Read("package.json", MaxFileBytes) // without one, the version is unknown
	if found := manifestVersion.FindSubmatch(manifest); found != nil {
		return string(found[1])
	}
	return ""
}

func major(version string) int {
	first, _, _ := strings.Cut(version, ".")
	n, _ := strconv.Atoi(first)
	return n
}

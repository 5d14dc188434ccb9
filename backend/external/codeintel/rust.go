package codeintel

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"hecate/backend/platform/bound"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

// shareCrates lets Cargo read the crates that the user has downloaded, and nothing else of its home.
func (c *querySandbox) shareCrates(t trust) (folders []sandbox.Folder) {
	own := filepath.Join(c.temp, "cargo")
	if os.Mkdir(own, 0o700) != nil {
		return nil
	}
	c.env = append(c.env, "CARGO_HOME="+own)
	for _, name := range []string{"registry", "git"} {
		dir := fspath.Real(filepath.Join(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(t.home, ".cargo")), name))
		if info, err := os.Stat(dir); err == nil && info.IsDir() && t.untrustedReason(dir, true) == "" &&
			os.Symlink(dir, filepath.Join(own, name)) == nil {
			folders = append(folders, sandbox.Folder{Path: dir})
		}
	}
	return append(folders, sandbox.Folder{Path: own})
}

// linkRustLibrary shows rust-analyzer the standard library's crates without the manifest that joins them. With that,
// it asks Cargo for their dependencies, fails offline, and then knows nothing of core, such as Option.
// Without it, it uses its own table of those crates.
func (c *querySandbox) linkRustLibrary(ctx context.Context) {
	library := os.Getenv("RUST_SRC_PATH")
	if library == "" {
		sysroot := &bound.Head{Limit: MaxPathBytes}
		// In the workspace, so that rustup picks the project's toolchain. If it fails, the folder below is missing.
		_, _ = c.box.Pipe(
			ctx,
			sandbox.Piped{Argv: []string{"rustc", "--print", "sysroot"}, Env: c.env, Stdout: sysroot},
		)
		library = filepath.Join(strings.TrimSpace(sysroot.String()), "lib", "rustlib", "src", "rust", "library")
	}
	if _, err := os.Stat(filepath.Join(library, "core")); err != nil || !filepath.IsAbs(library) {
		return // rust-analyzer says that the sources are missing
	}
	links := filepath.Join(c.neutral, "library")
	crates, _ := os.ReadDir(library) // it was just found
	err := os.Mkdir(links, 0o700)
	for _, crate := range crates {
		if err == nil && crate.IsDir() {
			err = os.Symlink(filepath.Join(library, crate.Name()), filepath.Join(links, crate.Name()))
		}
	}
	if err == nil {
		c.env = append(c.env, "RUST_SRC_PATH="+links)
	}
}

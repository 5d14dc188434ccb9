package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"hecate/backend/platform/fault"
)

// Bounds on a configuration. Claude Code keeps much else in the same file.
const (
	maxPastedBytes = 1 << 20
	maxClientBytes = 32 << 20
)

// ServerImport says which servers to take from where.
type ServerImport struct {
	Text   string   `json:"text,omitempty" doc:"Pasted JSON, or Codex's TOML. Comments and trailing commas are fine."`
	Client string   `json:"client,omitempty" doc:"Instead of text, the name of a client whose configuration is on this computer."`
	Names  []string `json:"names,omitempty" doc:"All that have no problem, if absent."`
}

// ClientFile is another client's configuration on this computer.
type ClientFile struct {
	Client string `json:"client"`
	Path   string `json:"path"`
}

// Clients lists the other clients' configurations that exist.
func (*Servers) Clients() []ClientFile {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	dotConfig := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")) // on macOS too
	files := slices.DeleteFunc([]ClientFile{
		{"Claude Desktop", filepath.Join(settings, "Claude", "claude_desktop_config.json")},
		{"Claude Code", filepath.Join(home, ".claude.json")},
		{"Cursor", filepath.Join(home, ".cursor", "mcp.json")},
		{"VS Code", filepath.Join(settings, "Code", "User", "mcp.json")},
		{"Codex", filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")},
		{"opencode", filepath.Join(dotConfig, "opencode", "opencode.json")},
		{"opencode (JSONC)", filepath.Join(dotConfig, "opencode", "opencode.jsonc")},
		{"Zed", filepath.Join(dotConfig, "zed", "settings.json")},
		{"Zed", filepath.Join(settings, "Zed", "settings.json")},
	}, func(file ClientFile) bool { return !filepath.IsAbs(file.Path) || !regular(file.Path) })
	return slices.CompactFunc(files, func(a, b ClientFile) bool { return a.Client == b.Client })
}

func regular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func readFile(path string, limit int64) ([]byte, error) {
	if !regular(path) { // opening a pipe would wait for ever
		return nil, fs.ErrNotExist
	}
	file, err := os.Open(path) //nolint:gosec // one of a few fixed names
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(text)) > limit {
		return nil, errors.New("it is too large")
	}
	return text, err
}

func (s *Servers) read(from ServerImport) (found []FoundServer, err error) {
	text := []byte(from.Text)
	if len(text) > maxPastedBytes {
		return nil, fault.New(fault.TooLarge, "The configuration is longer than 1 MiB.").Try("Paste only its servers.")
	}
	if from.Client != "" {
		files := s.Clients()
		i := slices.IndexFunc(files, func(file ClientFile) bool { return file.Client == from.Client })
		if i < 0 {
			return nil, fault.New(fault.NotFound, "There is no configuration of %.40q on this computer.", from.Client).
				Try("Paste its text instead.")
		}
		if text, err = readFile(files[i].Path, maxClientBytes); err != nil {
			return nil, invalid("%s cannot be read: %w.", files[i].Path, err).Try("Paste its text instead.")
		}
	}
	found, err = parse(text)
	for i, server := range found {
		if _, taken := s.find(server.Name); taken && server.Problem == "" {
			found[i].Problem = "A server with this name is saved already."
		}
	}
	return append([]FoundServer{}, found...), err
}

// Preview lists what Import would find, without its secrets.
func (s *Servers) Preview(from ServerImport) ([]FoundServer, error) {
	found, err := s.read(from)
	for i := range found {
		found[i].MCPServer = masked(found[i].MCPServer)
		_ = eachSecret(&found[i].MCPServer, found[i].OAuth, func(_, value string) (string, error) {
			if wholeVariable.MatchString(value) {
				return value, nil
			}
			return Redacted, nil
		})
	}
	return found, err
}

// Import saves servers from another client's configuration, set to ask before each call. It starts none.
func (s *Servers) Import(ctx context.Context, from ServerImport) ([]SavedServer, error) {
	found, err := s.read(from)
	if err != nil {
		return nil, err
	}
	for _, name := range from.Names {
		if i := slices.IndexFunc(found, func(server FoundServer) bool { return server.Name == name }); i < 0 {
			return nil, invalid("The configuration has no server named %.70q.", name)
		} else if found[i].Problem != "" {
			return nil, invalid("%.70q cannot be imported. %s", name, found[i].Problem)
		}
	}
	imported := []SavedServer{}
	for _, server := range found {
		if server.Problem == "" && (from.Names == nil || slices.Contains(from.Names, server.Name)) {
			saved, err := s.Save(ctx, "", ServerEdit{ServerSettings: server.ServerSettings})
			if err != nil {
				return nil, err
			}
			imported = append(imported, saved)
		}
	}
	return imported, nil
}

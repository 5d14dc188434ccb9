package mcp

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
)

// repositoryFiles are where Claude Code, Cursor and VS Code keep a project's servers.
var repositoryFiles = []string{".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"}

// FileVersion is one content of a repository's file.
type FileVersion struct {
	Folder string `json:"folder"`
	File   string `json:"file"`
	Digest string `json:"sha256"`
}

// ConsentTerms are what the user allows.
type ConsentTerms struct {
	FileVersion
	Unconfined []string `json:"unconfined,omitempty" doc:"The programs, by name, that run outside the sandbox. The file itself has no say in that."`
}

// ServerConsent lets the servers of a file start, for as long as it has that content.
type ServerConsent struct {
	ID string `json:"id"`
	ConsentTerms
}

func (c ServerConsent) confines(server run.MCPServer) bool {
	return server.Command != "" && !slices.Contains(c.Unconfined, server.Name)
}

// RepositoryFile is a repository's own list of servers.
type RepositoryFile struct {
	FileVersion
	Consent string        `json:"consent" enum:"none,given,outdated"`
	Servers []FoundServer `json:"servers" doc:"As the file has them, since that is what the user consents to."`
	Problem string        `json:"problem,omitempty"`
}

func (s *Servers) consentTo(folder, file string) (ServerConsent, bool) {
	all := s.consents.List()
	if i := slices.IndexFunc(all, func(c ServerConsent) bool { return c.Folder == folder && c.File == file }); i >= 0 {
		return all[i], true
	}
	return ServerConsent{}, false
}

// repositoryFile reads a file once, so that its servers are those of its digest.
func (s *Servers) repositoryFile(folder, name string) (file RepositoryFile, exists bool) {
	file = RepositoryFile{
		FileVersion: FileVersion{Folder: folder, File: name},
		Consent:     "none",
		Servers:     []FoundServer{},
	}
	text, err := readFile(filepath.Join(folder, name), maxPastedBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return file, false
	} else if err != nil {
		file.Problem = "It cannot be read: " + err.Error() + "."
	} else if found, err := parse(text); err != nil {
		file.Problem = err.Error()
	} else {
		file.Digest, file.Servers = workspace.Digest(text), append(file.Servers, found...)
	}
	if consent, given := s.consentTo(folder, name); given && consent.Digest == file.Digest {
		file.Consent = "given"
	} else if given {
		file.Consent = "outdated"
	}
	return file, true
}

// RepositoryFiles lists the files in a folder that name servers. It starts none.
func (s *Servers) RepositoryFiles(typed string) ([]RepositoryFile, error) {
	folder, err := workspace.Folder(typed)
	if err != nil {
		return nil, err
	}
	files := []RepositoryFile{}
	for _, name := range repositoryFiles {
		if file, exists := s.repositoryFile(folder, name); exists && (len(file.Servers) > 0 || file.Problem != "") {
			files = append(files, file)
		}
	}
	return files, nil
}

// Consents lists the files whose servers may start.
func (s *Servers) Consents() []ServerConsent { return s.consents.List() }

// Consent lets the tasks and chats in a folder use the servers of the version of a file that the user saw.
// It replaces the terms of an earlier consent to that file.
func (s *Servers) Consent(seen ConsentTerms) (ServerConsent, error) {
	s.editing.Lock()
	defer s.editing.Unlock()
	files, err := s.RepositoryFiles(seen.Folder)
	if err != nil {
		return ServerConsent{}, err
	}
	i := slices.IndexFunc(files, func(file RepositoryFile) bool {
		return file.File == seen.File && file.Problem == "" && file.Digest == seen.Digest
	})
	if i < 0 {
		return ServerConsent{}, fault.New(fault.Conflict, "%.60s is not as it was when you saw it.", seen.File).
			Try("Review it again.")
	}
	for _, name := range seen.Unconfined {
		if !slices.ContainsFunc(
			files[i].Servers,
			func(f FoundServer) bool { return f.Name == name && f.Command != "" },
		) {
			return ServerConsent{}, invalid("%s has no program named %.70q.", seen.File, name)
		}
	}
	consent, found := s.consentTo(files[i].Folder, seen.File)
	consent.ConsentTerms = ConsentTerms{
		files[i].FileVersion,
		slices.Compact(slices.Sorted(slices.Values(seen.Unconfined))),
	}
	if !found {
		consent.ID = run.NewID("consent")
	}
	defer s.pool.retire(func(e endpoint) bool { return e.consentID == consent.ID })
	return consent, s.consents.Put(consent.ID, consent)
}

// RevokeConsent ends a consent, and the servers that no run is using.
func (s *Servers) RevokeConsent(id string) error {
	defer s.pool.retire(func(e endpoint) bool { return e.consentID == id })
	return s.consents.Revoke(id)
}

// consented gives the servers of a folder's own files. They start in that folder, ask before each call, and are
// confined unless the consent says otherwise.
func (s *Servers) consented(folder string) (sources []source, notices []string) {
	for _, name := range repositoryFiles {
		consent, given := s.consentTo(folder, name)
		if !given {
			continue
		}
		file, exists := s.repositoryFile(folder, name)
		if exists && file.Consent != "given" {
			notices = append(
				notices,
				"This folder's "+name+" has changed since you allowed it, so its MCP servers were not started. "+
					"Review it under Settings, MCP servers.",
			)
			continue
		}
		for _, server := range file.Servers {
			if server.Problem != "" || !server.Always {
				continue
			}
			if server.Command != "" && !filepath.IsAbs(server.Dir) && !strings.HasPrefix(server.Dir, "${") &&
				!strings.HasPrefix(server.Dir, "~") {
				server.Dir = filepath.Join(folder, server.Dir)
			}
			server.Confined = consent.confines(server.MCPServer)
			sources = append(sources, source{MCPServer: server.MCPServer, consentID: consent.ID})
		}
	}
	return sources, notices
}

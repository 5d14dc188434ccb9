package workspace

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/files/git"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// What the dependency folders of one workspace may add up to.
const (
	maxDependencyEntries = 400_000
	maxDependencyBytes   = 4 << 30
)

// dependencyNames gives each folder that a package manager fills, and the files
// of which one must stand beside it where the name alone is too common.
var dependencyNames = map[string][]string{
	"node_modules": nil, "bower_components": nil, "jspm_packages": nil,
	"vendor": {"go.mod", "composer.json", "Gemfile", "Cargo.toml"},
	"deps":   {"mix.exs"},
	"Pods":   {"Podfile"},
}

// IsDependencyFolder reports whether a folder holds dependencies.
func IsDependencyFolder(files *os.Root, dir string) bool {
	return (&manifest{files: files}).isDependencyFolder(dir)
}

func (m *manifest) isDependencyFolder(dir string) bool {
	beside, known := dependencyNames[path.Base(dir)]
	if !known {
		return m.exists(dir, "pyvenv.cfg")
	}
	return beside == nil || slices.ContainsFunc(beside, func(name string) bool { return m.exists(path.Dir(dir), name) })
}

// needsChoice reports whether a file is copied only if the user chooses it. Published packages ship certificates and
// test keys that they cannot work without, so among those only hidden files, such as .env and .npmrc, count as the
// user's own.
func needsChoice(at string, origin entryOrigin) bool {
	if origin == isInstalled {
		return strings.HasPrefix(path.Base(at), ".") && LikelySecret(at)
	}
	return origin == isUntracked && LikelySecret(at)
}

func (m *manifest) addIgnored(at string) {
	info, err := m.files.Lstat(at)
	switch {
	case err != nil || underAny(at, m.skip):
	case info.IsDir() && m.isDependencyFolder(at):
		m.candidates = append(m.candidates, at)
	case !info.IsDir() && LikelySecret(at):
		m.addItem(at, copySecret)
	default:
		m.addItem(at, copyIgnored)
	}
}

// ChosenPath checks a path that the user wants copied from a folder, and gives it in its plain form.
func ChosenPath(folder, typed string) (string, error) {
	at := unquote(typed)
	if rel, ok := fspath.Below(folder, at); ok && filepath.IsAbs(at) {
		at = rel
	}
	at = path.Clean(filepath.ToSlash(at))
	if at == "." || !filepath.IsLocal(at) || strings.Contains(at, "\x00") ||
		slices.ContainsFunc(strings.Split(at, "/"), git.IsDotGit) {
		return "", fault.New(fault.Invalid, "%.80q cannot be copied: it is not among the folder's own files.", typed).
			Try("Name a file or folder inside it and outside .git, such as .env or build/cache.")
	}
	return at, nil
}

// addInstructions lists the guidance and the skills that Git ignores, so that an agent gets the same instructions
// in the copy as in the folder.
func (m *manifest) addInstructions(ctx context.Context) error {
	wanted := slices.Concat(guidanceFiles, SkillFolders)
	var found []string
	m.items = slices.DeleteFunc(m.items, func(item CopyItem) bool {
		if item.Reason != copyIgnored {
			return false
		}
		if slices.Contains(wanted, item.Path) ||
			(slices.Contains(SkillFolders, path.Dir(item.Path)) && m.exists(item.Path, "SKILL.md")) {
			found = append(found, item.Path)
			return true
		}
		for _, at := range wanted {
			if strings.HasPrefix(at, item.Path+"/") && m.exists(at) {
				found = append(found, at)
			}
		}
		return false
	})
	for _, at := range found {
		folder, err := m.add(at, isUntracked)
		if folder {
			err = m.addFolder(ctx, at, isUntracked)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addExtras lists the instructions, the ignored sources and the chosen paths, and then as many dependency folders
// as fit.
func (m *manifest) addExtras(ctx context.Context) error {
	if err := m.addInstructions(ctx); err != nil {
		return err
	}
	if err := m.addGenerated(ctx); err != nil {
		return err
	}
	for _, at := range m.Chosen {
		if err := m.addChosen(ctx, at); err != nil {
			return err
		}
	}
	m.maxEntries, m.maxBytes = len(m.entries)+maxDependencyEntries, m.bytes+maxDependencyBytes
	// Git lists the parts of a folder that ignores itself, as uv's environments do.
	m.items = slices.DeleteFunc(m.items, func(item CopyItem) bool {
		return item.Reason == copyIgnored && underAny(item.Path, m.candidates)
	})
	slices.Sort(m.candidates)
	for _, at := range slices.Compact(m.candidates) {
		if underAny(at, m.Chosen) || underAny(at, m.skip) {
			continue
		}
		reason, err := m.addDependencies(ctx, at)
		if err != nil {
			return err
		}
		m.addItem(at, reason)
	}
	return nil
}

func (m *manifest) addChosen(ctx context.Context, at string) error {
	folder, err := m.add(at, isChosen)
	if folder {
		err = m.addFolder(ctx, at, isChosen)
	}
	if err != nil {
		return err
	}
	if _, found := m.folders[at]; !found {
		m.addItem(at, copyAbsent)
		return nil
	}
	m.items = slices.DeleteFunc(m.items, func(item CopyItem) bool {
		return (item.Reason == copyIgnored || item.Reason == copySecret) && fspath.HasPrefix(item.Path, at)
	})
	m.addItem(at, copyChosen)
	return nil
}

// addDependencies lists a folder whole or not at all.
func (m *manifest) addDependencies(ctx context.Context, dir string) (reason string, err error) {
	venv := m.exists(dir, "pyvenv.cfg")
	switch {
	case m.NoDependencies:
		return copyDependenciesOff, nil
	// Windows' launchers are programs, and these characters would end the quotes around a path.
	case venv && (!m.exists(dir, "bin") || strings.ContainsAny(m.dest, "\t\n\"'$`\\")):
		return copyImmovable, nil
	}
	entries, items, bytes := len(m.entries), len(m.items), m.bytes
	folder, err := m.add(dir, isInstalled)
	if folder {
		err = m.addFolder(ctx, dir, isInstalled)
	}
	if errors.Is(err, errOverLimit) {
		for _, e := range m.entries[entries:] {
			delete(m.folders, e.path)
		}
		m.entries, m.items, m.bytes = m.entries[:entries], m.items[:items], bytes
		return copyTooLarge, nil
	}
	return copyDependencies, err
}

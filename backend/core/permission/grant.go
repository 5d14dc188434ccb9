package permission

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/egress"
)

// Grants lists the grants of all folders, oldest first.
func (p *Permissions) Grants() []run.SandboxGrant {
	return p.grants.Filter(func(g run.SandboxGrant) bool { return g.TaskID == "" })
}

// GrantsOn lists the grants that hold for all tasks on a folder.
func (p *Permissions) GrantsOn(folder string) []run.SandboxGrant {
	return p.grants.Filter(func(g run.SandboxGrant) bool {
		return g.TaskID == "" && folder != "" && fspath.Within(g.Folder, folder)
	})
}

// GrantsOf lists the grants that hold for a task: its folder's, then its own.
func (p *Permissions) GrantsOf(task run.Task) []run.SandboxGrant {
	return append(p.GrantsOn(task.Folder()), p.grants.Filter(grantedTo(task))...)
}

func grantedTo(task run.Task) func(run.SandboxGrant) bool {
	return func(g run.SandboxGrant) bool { return g.TaskID != "" && g.TaskID == task.RootID() }
}

// SaveGrant adds a grant. Saving a path again sets whether it is writable.
func (p *Permissions) SaveGrant(spec run.GrantSpec) (run.SandboxGrant, error) {
	spec, err := p.placeGrant(spec)
	if err != nil {
		return run.SandboxGrant{}, err
	}
	if spec.Access, err = p.CheckAccess(spec.Access); err != nil {
		return run.SandboxGrant{}, err
	}
	sum := sha256.Sum256([]byte(cmp.Or(spec.TaskID, spec.Folder) + "\x00" + spec.Kind + "\x00" + spec.Target))
	grant := run.SandboxGrant{ID: "grant_" + hex.EncodeToString(sum[:8]), GrantSpec: spec, CreatedAt: time.Now().UTC()}
	defer p.Enforce()
	return grant, p.grants.Put(grant.ID, grant)
}

// SaveApproved saves a grant exactly as the user saw it. A link that has taken a folder's place would lead elsewhere.
func (p *Permissions) SaveApproved(grant run.GrantSpec) error {
	checked, err := p.CheckAccess(grant.Access)
	if err != nil {
		return err
	}
	if checked != grant.Access {
		return fault.New(fault.Conflict, "%s now leads somewhere else.", grant.Target).Try("The agent can ask again.")
	}
	_, err = p.SaveGrant(grant)
	return err
}

// placeGrant checks whom a grant is for.
func (p *Permissions) placeGrant(spec run.GrantSpec) (_ run.GrantSpec, err error) {
	if spec.TaskID != "" {
		task, err := p.store.Task(context.Background(), spec.TaskID)
		spec.TaskID, spec.Folder = task.RootID(), task.Folder()
		return spec, err
	}
	if spec.Kind == run.GrantEdits {
		return spec, fault.New(fault.Invalid, "Edits can be allowed for one task only.").
			Try("Give its task_id, or use auto mode.")
	}
	spec.Folder, err = workspace.Folder(spec.Folder)
	return spec, err
}

// CheckAccess gives an access as it is stored, or says why it can never be granted.
func (p *Permissions) CheckAccess(a run.Access) (_ run.Access, err error) {
	a.Writable = a.Writable && a.Kind == run.GrantPath
	switch a.Kind {
	case run.GrantPath:
		a.Target, err = p.grantablePath(a.Target)
	case run.GrantHost, run.GrantLogin:
		a.Target, err = grantableHost(a.Target, a.Kind)
	case run.GrantPort:
		a.Target, err = p.grantablePort(a.Target)
	case run.GrantPackages, run.GrantEdits:
		a.Target = ""
	case run.GrantHooks:
		if digest, _ := hex.DecodeString(a.Target); len(digest) != sha256.Size {
			err = fault.New(fault.Invalid, "Hooks are allowed by their SHA-256.").
				Try("Answer the request that a run makes when it finds them.")
		}
	default:
		err = fault.New(fault.Invalid, "%.40q is not a kind of grant.", a.Kind).
			Try("Use host, port, path, packages or login.")
	}
	return a, err
}

// RevokeTaskGrants revokes the grants of a task or a chat that has been deleted.
func (p *Permissions) RevokeTaskGrants(task run.Task) error {
	defer p.Enforce()
	return p.grants.RevokeAll(grantedTo(task))
}

// RevokeGrant deletes a grant, and ends the connections and the processes that have it.
func (p *Permissions) RevokeGrant(id string) error {
	defer p.Enforce()
	return p.grants.Revoke(id)
}

func (p *Permissions) grantablePath(typed string) (string, error) {
	path, err := workspace.Folder(typed)
	if err != nil {
		return "", err
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return path, sandbox.CheckFolder(path, p.config.Hidden())
}

const maxHostName = 253

var grantedName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// grantableHost takes a pasted URL too. A login opens no connection, so its registry may be anywhere.
func grantableHost(typed, kind string) (string, error) {
	host := strings.ToLower(strings.TrimSpace(typed))
	if pasted, err := url.Parse(host); err == nil && pasted.Host != "" {
		host = pasted.Hostname()
	}
	host = strings.TrimSuffix(strings.Trim(host, "[]"), ".")
	address, err := netip.ParseAddr(host)
	switch {
	case kind == run.GrantHost && (host == "localhost" || address.IsLoopback() || address.IsUnspecified()):
		return "", fault.New(fault.Invalid, "%s is this computer, which cannot be granted whole.", host).
			Try("Grant the one port that the command needs.")
	case kind == run.GrantHost && err == nil && !egress.Grantable(address):
		return "", fault.New(fault.Invalid,
			"%s is a link-local or other special address, which cannot be granted.", host).
			Try("Grant the server by its name.")
	case err != nil && (len(host) > maxHostName || !grantedName.MatchString(host)):
		return "", fault.New(fault.Invalid, "%.80q is not the name of a host.", typed).
			Try("Give one name with no port or wildcard, such as registry.npmjs.org.")
	}
	return host, nil
}

func (p *Permissions) grantablePort(typed string) (string, error) {
	port, err := strconv.Atoi(strings.TrimSpace(typed))
	switch {
	case err != nil || port < 1 || port > 65535:
		return "", fault.New(fault.Invalid, "%.40q is not a port.", typed).Try("Give a number from 1 to 65535.")
	case slices.Contains(p.config.OwnPorts(), port):
		return "", fault.New(fault.Invalid,
			"Port %d is Hecate's own API, through which an agent could answer its own approvals.", port).
			Try("Grant another port.")
	}
	return strconv.Itoa(port), nil
}

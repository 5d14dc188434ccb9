package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/backend/egress"
	"hecate/backend/fault"
	"hecate/backend/lazy"
	"hecate/backend/policy"
	"hecate/backend/run"
	"hecate/backend/sandbox"
	"hecate/backend/workspace"
)

// Grants lists every grant, oldest first.
func (e *Engine) Grants() []run.SandboxGrant { return e.confinement.grants.List() }

// GrantsOn lists the grants that hold for tasks on a folder.
func (e *Engine) GrantsOn(folder string) []run.SandboxGrant {
	return slices.DeleteFunc(e.Grants(), func(g run.SandboxGrant) bool { return folder == "" || !within(g.Folder, folder) })
}

// SaveGrant adds a grant. Saving a path again sets whether it is writable.
func (e *Engine) SaveGrant(spec run.GrantSpec) (_ run.SandboxGrant, err error) {
	if spec.Folder, err = workspace.Folder(spec.Folder); err != nil {
		return run.SandboxGrant{}, err
	}
	spec.Writable = spec.Writable && spec.Kind == run.GrantPath
	switch spec.Kind {
	case run.GrantPath:
		spec.Target, err = e.grantablePath(spec.Target)
	case run.GrantHost:
		spec.Target, err = grantableHost(spec.Target)
	case run.GrantPort:
		spec.Target, err = e.grantablePort(spec.Target)
	default:
		err = fault.New(fault.Invalid, "%.40q is not a kind of grant.", spec.Kind).Try("Use host, port or path.")
	}
	if err != nil {
		return run.SandboxGrant{}, err
	}
	sum := sha256.Sum256([]byte(spec.Folder + "\x00" + spec.Kind + "\x00" + spec.Target))
	grant := run.SandboxGrant{ID: "grant_" + hex.EncodeToString(sum[:8]), GrantSpec: spec, CreatedAt: time.Now().UTC()}
	return grant, e.confinement.grants.Put(grant.ID, grant)
}

// RevokeGrant deletes a grant: at once for new connections, and for a folder from each run's next command.
func (e *Engine) RevokeGrant(id string) error { return e.confinement.grants.Delete("grant", id) }

func (e *Engine) grantablePath(typed string) (string, error) {
	path, err := workspace.Folder(typed)
	if err != nil {
		return "", err
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return path, sandbox.CheckFolder(path, e.hidden())
}

const maxHostName = 253

var grantedName = lazy.Regexp(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// grantableHost takes a pasted URL too.
func grantableHost(typed string) (string, error) {
	host := strings.ToLower(strings.TrimSpace(typed))
	if pasted, err := url.Parse(host); err == nil && pasted.Host != "" {
		host = pasted.Hostname()
	}
	host = strings.TrimSuffix(strings.Trim(host, "[]"), ".")
	address, err := netip.ParseAddr(host)
	switch {
	case host == "localhost" || address.IsLoopback() || address.IsUnspecified():
		return "", fault.New(fault.Invalid, "%s is this computer, which cannot be granted whole.", host).Try("Grant the one port that the command needs.")
	case err != nil && (len(host) > maxHostName || !grantedName().MatchString(host)):
		return "", fault.New(fault.Invalid, "%.80q is not the name of a host.", typed).Try("Give one name with no port or wildcard, such as registry.npmjs.org.")
	}
	return host, nil
}

func (e *Engine) grantablePort(typed string) (string, error) {
	port, err := strconv.Atoi(strings.TrimSpace(typed))
	switch {
	case err != nil || port < 1 || port > 65535:
		return "", fault.New(fault.Invalid, "%.40q is not a port.", typed).Try("Give a number from 1 to 65535.")
	case slices.Contains(e.ownPorts(), port):
		return "", fault.New(fault.Invalid, "Port %d is Hecate's own API, through which an agent could answer its own approvals.", port).Try("Grant another port.")
	}
	return strconv.Itoa(port), nil
}

func (e *Engine) grantedTargets(folder, kind string) (targets []string) {
	for _, grant := range e.GrantsOn(folder) {
		if grant.Kind == kind {
			targets = append(targets, grant.Target)
		}
	}
	return targets
}

func (e *Engine) sandboxAccess(folder string, posture policy.Posture) sandbox.Access {
	access := sandbox.Access{Online: posture.Online()}
	for _, grant := range e.GrantsOn(folder) {
		switch {
		case grant.Kind == run.GrantPath:
			access.Folders = append(access.Folders, sandbox.Folder{Path: grant.Target, Writable: grant.Writable})
		case !posture.Offers(policy.Reach):
		case grant.Kind == run.GrantHost:
			access.Online = true
		case grant.Kind == run.GrantPort:
			port, _ := strconv.Atoi(grant.Target) // checked when it was saved
			access.Ports = append(access.Ports, port)
		}
	}
	slices.Sort(access.Ports)
	access.Ports = slices.Compact(access.Ports)
	if e.SandboxSettings().RTK {
		access.Compactor = RTKPath()
	}
	return access
}

// sandboxProxy is served even to a task with no network, so that what it refuses
// can be named, and a grant needs no restart.
func (e *Engine) sandboxProxy(folder string, posture policy.Posture, news *sandbox.News) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.sandboxRules(folder, posture, news).Proxy().ServeHTTP(w, r)
	})
}

// sandboxRules are the rules as the grants now stand.
func (e *Engine) sandboxRules(folder string, posture policy.Posture, news *sandbox.News) egress.Rules {
	reach, listed := posture.Offers(policy.Reach), e.config.Sandbox.AllowedHosts
	rules := egress.Rules{AllowPrivate: e.config.Sandbox.AllowPrivate, Own: e.own, Upstream: http.ProxyFromEnvironment,
		ListedOnly: !posture.Online() || len(listed) > 0}
	if posture.Online() {
		rules.AllowedHosts = listed
	}
	if reach && rules.ListedOnly {
		rules.AllowedHosts = slices.Concat(rules.AllowedHosts, e.grantedTargets(folder, run.GrantHost))
	}
	rules.Refused = func(r *egress.Refusal) {
		refusal := sandbox.Refusal{Kind: run.GrantHost, Target: run.Clip(r.Host, maxHostName), Reason: r.Reason}
		switch _, invalid := grantableHost(r.Host); {
		case !reach:
			refusal.Reason = "the task's mode or work policy denies the network"
		case r.Reason == egress.Unlisted:
			refusal.Grantable = folder != "" && invalid == nil
		}
		news.Refuse(refusal)
	}
	return rules
}

// admitsURL judges a word of a command that no OS sandbox confines. The loopback
// is then the user's own, so it is as private as any address until a port is granted.
func (e *Engine) admitsURL(folder string, posture policy.Posture, news *sandbox.News, u *url.URL) bool {
	rules, port := e.sandboxRules(folder, posture, news), egress.Loopback(u)
	if port == "" || !posture.Offers(policy.Reach) {
		return rules.Admits(u)
	}
	if slices.Contains(e.grantedTargets(folder, run.GrantPort), port) {
		rules = egress.Rules{AllowPrivate: true, Own: e.own}
	}
	rules.Refused = func(*egress.Refusal) {
		refusal := sandbox.Refusal{Kind: run.GrantPort, Target: port, Grantable: folder != "",
			Reason: "with no OS sandbox, a command's own server cannot be told from the user's services"}
		if _, err := e.grantablePort(port); err != nil {
			refusal.Grantable, refusal.Reason = false, "it is Hecate's own API, or no port at all"
		}
		news.Refuse(refusal)
	}
	return rules.Admits(u)
}

// dialGrantedPort checks at each connection: the grant may be gone, and our API may have taken the port since.
func (e *Engine) dialGrantedPort(folder string) func(context.Context, int) (net.Conn, error) {
	return func(ctx context.Context, port int) (net.Conn, error) {
		number := strconv.Itoa(port)
		if !slices.Contains(e.grantedTargets(folder, run.GrantPort), number) {
			return nil, errors.New("the grant was revoked")
		}
		return egress.Rules{AllowPrivate: true, Own: e.own}.DialContext(ctx, "tcp", net.JoinHostPort("localhost", number))
	}
}

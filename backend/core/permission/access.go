package permission

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/core/tool"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/egress"
	"hecate/backend/sandbox/registry"
)

// Access says what one task may do and reach, by its mode, the rules and the grants as they stand at each call.
type Access struct {
	permissions *Permissions
	task        func() run.Task
	feedback    *sandbox.Feedback
	extra       []run.Access
}

// AccessOf follows a task's permissions.
func (p *Permissions) AccessOf(task run.Task) Access {
	return Access{permissions: p, task: p.followTask(task)}
}

// ReportingTo gives the same access for one sandbox, which hears of what its proxy refuses.
func (a Access) ReportingTo(feedback *sandbox.Feedback) Access {
	a.feedback = feedback
	return a
}

// With gives the same access with more, which no mode takes away.
func (a Access) With(extra []run.Access) Access {
	a.extra = extra
	return a
}

func (a Access) granted() []run.Access { return append(a.permissions.Granted(a.task()), a.extra...) }

// Task is the task with the mode that it has now.
func (a Access) Task() run.Task { return a.task() }

// Posture is the task's under the gates and rules of the moment.
func (a Access) Posture() policy.Posture { return a.permissions.Posture(a.task()) }

// Tools gives a run the tool with which it asks for more.
func (p *Permissions) Tools(_ context.Context, task run.Task, _ run.Run, _ *run.State) (tool.Set, error) {
	return tool.Set{Tools: []tool.Tool{tool.RequestAccess(p.AccessOf(task))}}, nil
}

// followTask gives a task with what the user may change while it works.
// It reads the store only after some task has changed.
func (p *Permissions) followTask(task run.Task) func() run.Task {
	var mu sync.Mutex
	seen := int64(-1)
	return func() run.Task {
		mu.Lock()
		defer mu.Unlock()
		revision := p.store.Revision(store.TopicTasks)
		if revision == seen || task.ID == "" {
			return task
		}
		mode, packages, err := p.store.CurrentMode(context.Background(), task)
		if err == nil {
			task.ApprovalMode, task.InstallPackages, seen = mode, packages, revision
		}
		return task
	}
}

// Granted lists what a task may reach. Nothing on the network counts where its mode or work policy denies that.
func (p *Permissions) Granted(task run.Task) (all []run.Access) {
	posture := task.Posture(nil, nil)
	if task.InstallPackages || posture.Online() && len(p.config.Sandbox.AllowedHosts) == 0 {
		all = append(all, run.Access{Kind: run.GrantPackages})
	}
	for _, grant := range p.GrantsOf(task) {
		if !slices.Contains(all, grant.Access) {
			all = append(all, grant.Access)
		}
	}
	return slices.DeleteFunc(all, func(a run.Access) bool {
		return a.OnNetwork() && !posture.Offers(policy.UseNetwork)
	})
}

func targets(granted []run.Access, kind string) (found []string) {
	for _, a := range granted {
		if a.Kind == kind {
			found = append(found, a.Target)
		}
	}
	return found
}

// Has implements tool.Grants.
func (a Access) Has(wanted run.Access) bool {
	return slices.ContainsFunc(a.granted(), func(have run.Access) bool { return have.Covers(wanted) })
}

// Check implements tool.Grants.
func (a Access) Check(request run.AccessRequest) (_ run.AccessRequest, err error) {
	if request.Access, err = a.permissions.CheckAccess(request.Access); err != nil {
		return request, err
	}
	switch request.Kind {
	case run.GrantPackages:
		_, request.Mirrors = registry.Hosts(a.environ(), a.writable()...)
		// One on this computer takes a grant of its port.
		request.Mirrors = slices.DeleteFunc(request.Mirrors, func(host string) bool {
			_, err := grantableHost(host, run.GrantHost)
			return err != nil
		})
	case run.GrantLogin:
		if !egress.Lists(registry.LoginHosts(a.environ(), a.writable()...), request.Target) {
			return request, fault.New(fault.Invalid,
				"The user's package settings hold no login for %s.", request.Target).
				Try("Ask them to log in to it in their own terminal.")
		}
	}
	return request, nil
}

// environ is where the user's package settings are read from.
func (a Access) environ() []string { return slices.Concat(os.Environ(), CallerEnviron(a.task())) }

// writable lists the user's folders in which commands may have planted settings.
func (a Access) writable() (folders []string) {
	task := a.task()
	if task.Folder() != "" {
		folders = append(folders, task.Folder())
	}
	for _, granted := range a.permissions.Granted(task) {
		if granted.Writable {
			folders = append(folders, granted.Target)
		}
	}
	return folders
}

func (a Access) registries() []string {
	public, mirrors := registry.Hosts(a.environ(), a.writable()...)
	return slices.Concat(public, mirrors)
}

// ForSandbox is the part that a sandbox is told of before each command.
func (a Access) ForSandbox() sandbox.Access {
	task := a.task()
	access := sandbox.Access{Online: task.Posture(nil, nil).Online(), Current: a.ForSandbox}
	for _, granted := range a.granted() {
		switch granted.Kind {
		case run.GrantPath:
			access.Folders = append(access.Folders, sandbox.Folder{Path: granted.Target, Writable: granted.Writable})
		case run.GrantHost, run.GrantPackages:
			access.Online = true
		case run.GrantLogin:
			access.Logins = append(access.Logins, granted.Target)
		case run.GrantPort:
			port, _ := strconv.Atoi(granted.Target) // checked when it was saved
			access.Ports = append(access.Ports, port)
		}
	}
	slices.Sort(access.Ports)
	settings := a.permissions.config.Settings()
	access.Limits = sandbox.Limits{
		Processes: settings.SandboxProcesses,
		MemoryMiB: settings.SandboxMemoryMiB,
		TempMiB:   settings.SandboxTempMiB,
	}
	if task.RTK || a.permissions.SandboxSettings().RTK {
		access.Compactor = RTKPath()
	}
	return access
}

// ServeHTTP is the sandbox's proxy. Even a task with no network has it, so
// that what it refuses can be named, and a grant needs no restart.
// A connection to a granted host ends with the grant.
func (a Access) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rules, host := a.Egress(), r.URL.Hostname()
	if egress.Lists(rules.Granted, host) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		check := func() {
			if !egress.Lists(a.Egress().Granted, host) {
				cancel()
			}
		}
		defer a.permissions.Watch(check)()
		check() // The grant may have gone since the rules were read.
		r = r.WithContext(ctx)
	}
	rules.Proxy().ServeHTTP(w, r)
}

// Egress gives the proxy's rules.
func (a Access) Egress() egress.Rules {
	task, settings := a.task(), a.permissions.config.Sandbox
	posture, granted := task.Posture(nil, nil), a.granted()
	rules := egress.Rules{
		AllowPrivate: settings.AllowPrivate,
		Own:          a.permissions.config.IsOwnAddress,
		Upstream:     http.ProxyFromEnvironment,
		ListedOnly:   !posture.Online(),
		Granted:      targets(granted, run.GrantHost),
	}
	if posture.Online() {
		rules.AllowedHosts = settings.AllowedHosts
	}
	if slices.Contains(granted, run.Access{Kind: run.GrantPackages}) {
		rules.Granted = append(rules.Granted, a.registries()...)
	}
	rules.Refused = func(r *egress.Refusal) {
		refusal := sandbox.Refusal{Kind: run.GrantHost, Target: run.Clip(r.Host, maxHostName), Reason: r.Reason}
		_, invalid := grantableHost(r.Host, run.GrantHost)
		refusal.Grantable = r.Grantable && invalid == nil
		switch {
		case !posture.Offers(policy.UseNetwork):
			refusal.Grantable, refusal.Reason = false, "the task's mode or work policy denies the network"
		case refusal.Grantable && egress.Lists(a.registries(), r.Host):
			refusal.Kind, refusal.Reason = run.GrantPackages, "the task may not install packages yet"
		}
		a.feedback.Refuse(refusal)
	}
	return rules
}

// AdmitsURL judges a word of a command that no OS sandbox confines. The loopback
// is then the user's own, so it is as private as any address until a port is granted.
func (a Access) AdmitsURL(u *url.URL) bool {
	rules, port := a.Egress(), egress.Loopback(u)
	if port == "" || !a.task().Posture(nil, nil).Offers(policy.UseNetwork) {
		return rules.Admits(u)
	}
	if a.Has(run.Access{Kind: run.GrantPort, Target: port}) {
		rules = egress.Rules{AllowPrivate: true, Own: a.permissions.config.IsOwnAddress}
	}
	rules.Refused = func(*egress.Refusal) {
		refusal := sandbox.Refusal{Kind: run.GrantPort, Target: port, Grantable: true,
			Reason: "with no OS sandbox, a command's own server cannot be told from the user's services"}
		if _, err := a.permissions.grantablePort(port); err != nil {
			refusal.Grantable, refusal.Reason = false, "it is Hecate's own API, or no port at all"
		}
		a.feedback.Refuse(refusal)
	}
	return rules.Admits(u)
}

// DialPort checks at each connection: the grant may be gone, and our API may have taken the port since.
func (a Access) DialPort(ctx context.Context, port int) (net.Conn, error) {
	number := strconv.Itoa(port)
	if !a.Has(run.Access{Kind: run.GrantPort, Target: number}) {
		return nil, errors.New("the grant was revoked")
	}
	return egress.Rules{
		AllowPrivate: true,
		Own:          a.permissions.config.IsOwnAddress,
	}.DialContext(ctx, "tcp", net.JoinHostPort("localhost", number))
}

package acp

import (
	"context"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/core/sandboxes"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
	"hecate/backend/sandbox/egress"
)

// plan is how a conversation's agent is to run.
type plan struct {
	Conversation
	agent    Agent
	command  []string
	confined bool
	route    gateway.RelayRoute // zero with its own sign-in
	env      []string           // that it inherits

	home  string
	links map[string]string // from names in the home
	// ownLogin says that its sign-in was made for Hecate, and is not the user's own, which it may only read.
	ownLogin bool
	guest    sandboxes.Guest

	// box is where it runs if it is confined, and closeBox is set if that belongs to no run.
	box      *sandbox.Box
	closeBox func()
	// task is set in a turn.
	task *run.Task
}

func (p plan) metered() bool { return p.route.API != "" }

// routeOf is zero for an agent that is to use its own sign-in.
func (a *Adapters) routeOf(ctx context.Context, g Agent, choice run.Choice) (gateway.RelayRoute, error) {
	switch {
	case !choice.Named():
		return gateway.RelayRoute{}, nil
	case len(g.modelAPIs()) > 0:
		return a.runner.Gateway.RelayRoute(ctx, choice.RequestedProvider, choice.RequestedModel, g.modelAPIs())
	}
	remedy := "Leave the model out, and it uses its own sign-in."
	if g.Custom {
		remedy = "Leave the model out, or say which API it calls: its model_api, in Settings, under External agents."
	}
	return gateway.RelayRoute{}, fault.New(fault.Invalid, "%s cannot use Hecate's providers.", g.Name).Try("%s", remedy)
}

// plan makes the folders that the agent's sandbox will show. It starts nothing.
func (a *Adapters) plan(ctx context.Context, c Conversation) (p plan, err error) {
	p = plan{Conversation: c, home: a.homeOf(c.ID)}
	if p.agent, err = a.Agent(c.AgentID); err != nil {
		return p, err
	}
	if p.command, err = p.agent.locate(ctx); err != nil {
		return p, err
	}
	if p.route, err = a.routeOf(ctx, p.agent, c.Choice); err != nil {
		return p, err
	}
	safety := a.Safety(p.agent)
	p.confined = safety.Confined
	p.env = p.agent.environment(ctx, p.confined, p.metered())
	if p.confined || p.metered() {
		err = os.MkdirAll(p.home, 0o700)
	}
	if err != nil {
		return p, fault.New(fault.Storage, "%s's home could not be made: %w.", p.agent.Name, err).
			Try("Free some disk space.")
	}
	if p.confined {
		a.planGuest(ctx, &p, safety.Access)
	}
	return p, nil
}

func (a *Adapters) planGuest(ctx context.Context, p *plan, access AgentAccess) {
	g := p.agent
	p.guest = sandboxes.Guest{
		Programs: p.command,
		Shown:    slices.Clone(access.Folders),
		Own:      []sandbox.Folder{{Path: p.home, Writable: true}},
		Service:  a.services.of(p.ID),
	}
	for _, arg := range g.Args { // such as its script
		if _, err := os.Stat(arg); filepath.IsAbs(arg) && err == nil {
			p.guest.Programs = append(slices.Clone(p.guest.Programs), arg)
		}
	}
	// The files of a later message must be in view from the start. If no copy can be made, that message is refused.
	if dir, err := a.stagingDir.make(p.ID); err == nil {
		p.guest.Own = append(p.guest.Own, sandbox.Folder{Path: dir})
	}
	if p.InPlace {
		p.guest.Guarded = guardedSettings()
	}
	p.links = g.userFiles(ctx, g.instructions)
	if !p.metered() {
		maps.Copy(p.links, g.userFiles(ctx, slices.Concat(g.preferences, g.loginFiles)))
		a.planSignIn(p, access)
	}
	for _, name := range slices.Sorted(maps.Keys(p.links)) {
		p.guest.Shown = append(p.guest.Shown, withLinked(p.links[name])...)
	}
}

// planAside is for a process that only tells of the agent. If it is confined, its sandbox is read-only, and a
// turn starts another.
func (a *Adapters) planAside(ctx context.Context, c Conversation) (p plan, err error) {
	if p, err = a.plan(ctx, c); err == nil && p.confined {
		p.box, p.closeBox, err = a.runner.Sandboxes.OpenAside(ctx, c.Origin, c.Folder, p.guest)
	}
	return p, err
}

// planSignIn lets the agent reach its vendor. It may renew only a sign-in that was made for Hecate.
func (a *Adapters) planSignIn(p *plan, access AgentAccess) {
	g := p.agent
	hosts := slices.Concat(g.hosts, access.Hosts)
	p.ownLogin = a.hasOwnLogin(g)
	if p.ownLogin {
		for _, name := range g.loginFiles {
			p.links[name] = filepath.Join(a.loginDir(g), path.Base(name))
		}
		p.guest.Own = append(p.guest.Own, sandbox.Folder{Path: a.loginDir(g), Writable: true})
		hosts = append(hosts, g.renewalHosts...)
	}
	for _, host := range hosts {
		p.guest.Reach = append(p.guest.Reach, run.Access{Kind: run.GrantHost, Target: host})
	}
	for _, variable := range p.env { // the user has pointed it at a gateway of theirs
		name, value, _ := strings.Cut(variable, "=")
		address, err := url.Parse(value)
		switch {
		case !strings.HasSuffix(name, "_BASE_URL") || err != nil || address.Hostname() == "":
		case egress.Loopback(address) != "":
			p.guest.Reach = append(p.guest.Reach, run.Access{Kind: run.GrantPort, Target: egress.Loopback(address)})
		default:
			p.guest.Reach = append(p.guest.Reach, run.Access{Kind: run.GrantHost, Target: address.Hostname()})
		}
	}
}

// fixes reports whether Hecate decides an option, so that the user is not offered it.
func (l *link) fixes(option AgentOption) bool {
	return option.Category == "mode" && l.confined && l.settings.mode != "" || option.Category == "model" && l.metered()
}

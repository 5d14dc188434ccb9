package acp

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/snip"
)

// AgentSpec is how to start an agent.
type AgentSpec struct {
	Name    string   `json:"name" maxLength:"80"`
	Command string   `json:"command" maxLength:"4096" doc:"A program on the PATH, or its full path. No shell reads it."`
	Args    []string `json:"args,omitempty" maxItems:"64"`
	Env     []string `json:"env_names,omitempty" maxItems:"64" doc:"The variables that it inherits besides the usual ones. A final * stands for any ending."`

	ModelAPI gateway.ModelAPI `json:"model_api,omitempty" enum:"openai,anthropic,gemini" doc:"Lets it use Hecate's providers, through that vendor's usual variables for a base URL, a key and a model."`
}

// Agent is a row of the table, or one that the user saved.
type Agent struct {
	ID string `json:"id"`
	AgentSpec
	Custom  bool   `json:"custom,omitempty"`
	Install string `json:"install_hint,omitempty" doc:"The vendor's command or address. Hecate installs nothing."`
	Login   string `json:"login_command,omitempty" doc:"Signs in from a terminal."`

	vendor
}

// Agents lists the table, then the user's own.
func (a *Adapters) Agents() []Agent { return slices.Concat(builtIn, a.custom.List()) }

func (a *Adapters) Agent(id string) (Agent, error) {
	agents := a.Agents()
	if i := slices.IndexFunc(agents, func(g Agent) bool { return g.ID == id }); i >= 0 {
		return agents[i], nil
	}
	return Agent{}, fault.New(fault.NotFound, "There is no external agent %.80q.", id).
		Try("Settings lists them, under External agents.")
}

// Check refuses an agent that could not be started.
func (a *Adapters) Check(ctx context.Context, id string) error {
	g, err := a.Agent(id)
	if err != nil {
		return fault.New(fault.Invalid, "%w", err).Try("%s", fault.Of(err).Remedy)
	}
	_, err = g.locate(ctx)
	return err
}

var envPattern = regexp.MustCompile(`^[A-Za-z_]\w*\*?$`)

func (s AgentSpec) check() error {
	odd := slices.IndexFunc(s.Env, func(name string) bool { return !envPattern.MatchString(name) })
	switch {
	case s.Name == "" || s.Command == "":
		return fault.New(fault.Invalid, "An agent needs a name and a command.").Try("Fill in both.")
	case strings.Contains(s.Command+strings.Join(s.Args, ""), "\x00"):
		return fault.New(fault.Invalid, "The command holds a NUL character.").Try("Remove it.")
	case filepath.Base(s.Command) != s.Command && !filepath.IsAbs(s.Command):
		return fault.New(fault.Invalid,
			"%.200s is a relative path, which would name another program in each folder.", s.Command).
			Try("Give its full path.")
	case s.ModelAPI != "" && modelVariables(launch{route: gateway.RelayRoute{API: s.ModelAPI}}) == nil:
		return fault.Invalidf("model_api cannot be %.40q; the choices are openai, anthropic and gemini.", s.ModelAPI)
	case odd >= 0:
		return fault.New(fault.Invalid, "Entry %d of the variables is not a name.", odd+1).
			Try("Give names only, such as ACME_API_KEY, and set their values in your shell.")
	}
	return nil
}

// SaveAgent adds a custom agent, or changes the one with this id.
func (a *Adapters) SaveAgent(id string, s AgentSpec) (Agent, error) {
	s.Name, s.Command = snip.OneLine(s.Name), strings.TrimSpace(s.Command)
	if err := s.check(); err != nil {
		return Agent{}, err
	}
	if id == "" {
		id = run.NewID("agent")
	} else if old, found := a.custom.Get(id); !found {
		return Agent{}, fault.New(fault.NotFound, "There is no custom agent %.80q.", id).
			Try("Only an agent that you added can be changed.")
	} else if old.Command != s.Command || !slices.Equal(old.Args, s.Args) {
		// What the user allowed was for the old program. What they refused stays refused.
		if err := a.forgetAgent(id, approve); err != nil {
			return Agent{}, err
		}
	}
	g := Agent{ID: id, AgentSpec: s, Custom: true}
	return g, a.custom.Put(id, g)
}

// DeleteAgent removes a custom agent. Its chats stay readable.
func (a *Adapters) DeleteAgent(id string) error {
	if err := a.custom.Delete("custom agent", id); err != nil {
		return err
	}
	return a.forgetAgent(id, approve, deny)
}

// forgetAgent forgets what was learned of a program, its access, and its standing answers with these decisions.
func (a *Adapters) forgetAgent(id string, decisions ...string) error {
	if err := a.SetAccess(Agent{ID: id}, AgentAccess{}); err != nil {
		return err
	}
	return a.grants.RevokeAll(func(g AgentGrant) bool {
		return g.AgentID == id && slices.Contains(decisions, g.Decision)
	})
}

// ownFiles keeps the file callbacks from Gemini CLI, under any name, since it cannot create a file through them.
func (g Agent) ownFiles() bool {
	return slices.ContainsFunc(append([]string{g.Command}, g.Args...), func(word string) bool {
		return strings.Contains(word, "gemini-cli") || strings.TrimSuffix(filepath.Base(word), ".js") == "gemini"
	})
}

package acp

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// A confined agent reads the user's own sign-in, and cannot change it. That lasts until it must be renewed, so
// an agent whose renewal voids the old token can be given a sign-in of its own. Hecate reads neither.

func (g Agent) takesOwnLogin() bool {
	return len(g.renewalHosts) > 0 && (g.loginMethod != "" || g.loginArgs != nil)
}

func (a *Adapters) hasOwnLogin(g Agent) bool {
	if !g.takesOwnLogin() {
		return false
	}
	_, err := os.Stat(filepath.Join(a.loginDir(g), path.Base(g.loginFiles[0])))
	return err == nil
}

// planOutside is for a sign-in, which needs the user's browser, and in which no model has a say.
func (a *Adapters) planOutside(ctx context.Context, g Agent, c Conversation) (p plan, err error) {
	p = plan{Conversation: c, agent: g, env: g.environment(ctx, false, false)}
	p.command, err = g.locate(ctx)
	return p, err
}

// SignIn has the agent run its own login, which may open a browser.
func (a *Adapters) SignIn(ctx context.Context, g Agent) (AgentHealth, error) {
	return a.check(ctx, g, a.Limits.SignIn, func(ctx context.Context, c Conversation, h *AgentHealth) error {
		p, err := a.planOutside(ctx, g, c)
		if err != nil {
			return err
		}
		// It gets an empty folder, since it would obey any settings that a confined agent had left in a used one.
		fresh := ""
		if g.takesOwnLogin() && a.Safety(g).Confined {
			fresh = a.homeOf(c.ID)
			p.env = append(p.env, g.dirVariable+"="+fresh)
			if err := os.MkdirAll(fresh, 0o700); err != nil {
				return err
			}
		}
		if g.loginArgs != nil {
			h.Stage = "authenticate"
			err = runLogin(ctx, p)
		} else {
			err = a.withProcess(ctx, p, h, func(l *link) error { return l.authenticate(ctx, h) })
		}
		if err == nil && fresh != "" {
			err = a.keepLogin(g, fresh)
		}
		if err == nil {
			h.Status, h.AuthStatus = "ready", "ok"
		}
		return err
	})
}

func (g Agent) unfinishedSignIn(cause string) error {
	return failure(AuthRequired, "The sign-in did not finish. %s", cause).Try("%s", g.loginRemedy())
}

func (l *link) authenticate(ctx context.Context, h *AgentHealth) error {
	if l.loginMethod() == "" {
		return fault.New(fault.Conflict, "%s offers no sign-in that Hecate can start.", l.agent.Name).
			Try("%s", l.agent.loginRemedy())
	}
	h.Stage = "authenticate"
	_, err := call[json.RawMessage](
		ctx,
		l,
		sdk.AgentMethodAuthenticate,
		sdk.AuthenticateRequest{MethodId: l.loginMethod()},
	)
	if err != nil {
		return l.agent.unfinishedSignIn(err.Error())
	}
	return nil
}

// runLogin runs the vendor's own command. What it prints is dropped, since that could hold the token.
func runLogin(ctx context.Context, p plan) error {
	child, err := sandbox.Spawn(ctx, slices.Concat(p.command, p.agent.loginArgs), p.Folder, p.env, io.Discard)
	if err != nil {
		return p.agent.unfinishedSignIn(err.Error())
	}
	defer child.Close()
	defer context.AfterFunc(ctx, child.Close)()
	_, _ = io.Copy(io.Discard, child.Stdout) // until it ends, or is ended
	if child.Code() != 0 || ctx.Err() != nil {
		return p.agent.unfinishedSignIn("It was not completed in the browser.")
	}
	return nil
}

// keepLogin moves a new sign-in to where the agent's sandboxes find it.
func (a *Adapters) keepLogin(g Agent, from string) error {
	if err := os.MkdirAll(a.loginDir(g), 0o700); err != nil {
		return err
	}
	for _, name := range g.loginFiles {
		name = path.Base(name)
		if err := os.Rename(filepath.Join(from, name), filepath.Join(a.loginDir(g), name)); err != nil {
			return failure(
				AuthRequired,
				"%s kept its sign-in where the sandbox cannot show it, as in the keychain.",
				g.Name,
			).
				Try("Put a token or a key in its variable, use one of your providers, or run it unconfined.")
		}
	}
	return nil
}

// SignOut forgets the sign-in that was made for Hecate or, if there is none, has the agent forget its own.
func (a *Adapters) SignOut(ctx context.Context, g Agent) (AgentHealth, error) {
	return a.check(ctx, g, a.Limits.Start, func(ctx context.Context, c Conversation, h *AgentHealth) error {
		if a.hasOwnLogin(g) {
			a.endProcesses(g.ID)
			h.Status, h.AuthStatus = "unverified", "unknown"
			return workspace.Remove(a.loginDir(g))
		}
		p, err := a.planOutside(ctx, g, c)
		if err != nil {
			return err
		}
		return a.withProcess(ctx, p, h, func(l *link) error {
			if !h.Capabilities.Logout {
				return fault.New(fault.Conflict, "%s offers no sign-out.", g.Name).
					Try("Sign out with its own command, in a terminal.")
			}
			h.Stage = "logout"
			_, err := call[json.RawMessage](ctx, l, sdk.AgentMethodLogout, sdk.LogoutRequest{})
			h.Status, h.AuthStatus = "auth_required", "unauthenticated"
			return err
		})
	})
}

func (g Agent) loginRemedy() string {
	switch {
	case g.Login == "":
		return "Sign in under Settings, External agents, or with the agent's own command, then try again."
	case g.takesOwnLogin():
		return "Sign in under Settings, External agents, or run `" + g.Login + "` in a terminal, then try again."
	}
	return "Run `" + g.Login + "` in a terminal and sign in, then try again."
}

func (g Agent) renewalRemedy() string {
	if g.takesOwnLogin() {
		return "Sign in under Settings, External agents, which gives it a sign-in that it can renew, then resume."
	}
	return "Use " + g.Name + " once in your terminal, which renews it, then resume."
}

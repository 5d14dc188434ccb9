package acp

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/files/workspace"
	"hecate/backend/sandbox"
)

// launch starts an agent and greets it. It takes over the plan's sandbox, if that belongs to no run.
func (a *Adapters) launch(ctx context.Context, p plan, s *session) (*link, error) {
	l := &link{plan: p, session: s, stagingDir: a.stagingDir, read: make(chan struct{})}
	l.stderr.tail.Limit = stderrBytes
	if p.closeBox != nil {
		l.onClose(p.closeBox)
	}
	if err := a.spawn(ctx, l); err != nil {
		l.release()
		return nil, err
	}
	messages, toSDK := io.Pipe()
	l.conn = sdk.NewConnection(l.serve, l.child.Stdin, messages)
	l.conn.SetLogger(slog.New(slog.DiscardHandler)) // it would log whole messages
	l.close = sync.OnceFunc(func() {
		l.child.Close()
		_ = messages.Close()
		<-l.read
		l.review()
		l.release()
	})
	go l.pump(toSDK)
	err := a.closeOnExit(l)
	if err == nil {
		err = l.greet(ctx, a.config.Agents.Terminals && s != nil)
	}
	if err != nil {
		return nil, l.abandon(err)
	}
	return l, nil
}

func (l *link) onClose(cleanUp func()) { l.cleanUps = append(l.cleanUps, cleanUp) }

func (l *link) release() {
	for _, cleanUp := range slices.Backward(l.cleanUps) {
		cleanUp()
	}
}

// spawn starts the process, with no shell that reads its arguments.
func (a *Adapters) spawn(ctx context.Context, l *link) (err error) {
	g := l.agent
	if l.files, err = workspace.Open(l.Folder, a.config.Private()...); err != nil {
		return err
	}
	l.onClose(func() { _ = l.files.Close() }) // each write is complete by itself
	if err := a.configure(ctx, l); err != nil {
		return failure(AgentFailed, "%s could not be set up: %w.", g.Name, err).
			Try("Free some disk space, or start a fresh session.")
	}
	argv, env := slices.Concat(l.command, g.Args), slices.Concat(l.env, l.settings.env)
	if l.confined {
		l.granted = l.box.Access()
		argv = append([]string{"/bin/sh", "-c", enterHome, "sh", l.home}, argv...)
		l.child, err = l.box.Spawn(sandbox.Spawned{Argv: argv, Dir: l.files.Path(), Env: env, Stderr: &l.stderr})
	} else {
		l.child, err = sandbox.Spawn(ctx, argv, l.files.Path(), env, &l.stderr)
	}
	if err != nil {
		return failure(AgentFailed, "%s could not be started: %w.", g.Name, err).
			Try("Check that %s runs in a terminal.", g.Command)
	}
	return nil
}

// configure opens Hecate's services to the agent, and makes its settings and its home.
func (a *Adapters) configure(ctx context.Context, l *link) (err error) {
	g := l.agent
	with := launch{confined: l.confined, folder: l.files.Path(), home: l.home, userDir: g.userPath(ctx, g.dir),
		route: l.route}
	if l.confined {
		with.url = l.box.ProxyURL()
	} else if l.metered() {
		var stop func()
		if with.url, stop, err = listen(a.services.of(l.ID)); err != nil {
			return err
		}
		l.onClose(stop)
	}
	if l.metered() {
		var remove func()
		with.token, remove = a.services.add(l.ID, http.HandlerFunc(l.serveModel))
		l.onClose(remove)
	}
	if l.confined && l.task != nil {
		a.serveTools(ctx, l, with.url)
	}
	with.servers = l.servedNames()
	l.settings.env = modelVariables(with)
	if g.configure != nil {
		l.settings = g.configure(with)
	}
	if l.ownLogin {
		l.onClose(func() {
			if err := l.keepRenewedLogin(); err != nil {
				slog.Warn("an agent's renewed sign-in could not be kept", "agent", g.ID, "error", err)
			}
		})
	}
	if !l.confined && !l.metered() {
		return nil
	}
	return l.fillHome(l.settings.files)
}

func (l *link) greet(ctx context.Context, terminals bool) (err error) {
	// In the sandbox a vendor's agent does best with its own file tools.
	files := !l.agent.ownFiles() && (l.agent.Custom || !l.confined)
	l.hello, err = call[sdk.InitializeResponse](ctx, l, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		ClientInfo:      &sdk.Implementation{Name: "hecate", Version: "1"},
		ClientCapabilities: sdk.ClientCapabilities{
			Fs:       sdk.FileSystemCapabilities{ReadTextFile: files, WriteTextFile: files},
			Terminal: terminals,
			Session: &sdk.ClientSessionCapabilities{
				ConfigOptions: &sdk.SessionConfigOptionsCapabilities{Boolean: &sdk.BooleanConfigOptionCapabilities{}},
			},
		},
	})
	if err == nil && l.hello.ProtocolVersion != sdk.ProtocolVersionNumber {
		return failure(AgentFailed, "%s speaks version %d of the protocol, and Hecate speaks version %d.",
			l.agent.Name, l.hello.ProtocolVersion, sdk.ProtocolVersionNumber).Try("Update whichever of them is older.")
	}
	return err
}

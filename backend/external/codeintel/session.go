package codeintel

import (
	"context"
	"errors"
	"slices"
	"time"

	"hecate/backend/sandbox"
)

const (
	// maxOpen bounds the files that a server holds open. Past it, the server starts again.
	maxOpen = 64
	// maxHidden bounds the likely secrets that a sandbox covers, with a mount each.
	maxHidden = 1000
)

// A conversation is the protocol that a server speaks.
type conversation interface {
	// start introduces the workspace.
	start(*snapshot) error
	// open gives the server a file's text, in place of any that it has.
	open(at string, text []byte) error
	// change is open for a file that is no longer as the server read it.
	change(at string, text []byte) error
	closeFile(at string) error
	filesChanged([]fileChange) error
	ask(*query) (Answer, error)
}

type sessionKey struct{ workspace, program string }

// session is a running server in its sandbox. It belongs to one query at a time.
type session struct {
	key     sessionKey
	program Discovery
	sandbox *querySandbox
	server  *server
	talk    conversation
	seen    *snapshot // the files as the server knows them; nil until it has started
	open    map[string]bool
	current string      // a file that was opened after the last change to any
	expiry  *time.Timer // while it is idle
}

// queryServer asks the workspace's server, which it starts if there is none that can be brought up to date.
func (p Project) queryServer(ctx context.Context, t trust, q *query, program Discovery) (Answer, error) {
	now, err := takeSnapshot(ctx, p.Files, program.by)
	if err != nil {
		return Answer{}, err
	}
	key := sessionKey{p.Files.Path(), program.Path}
	if s := p.Servers.take(key); s != nil {
		answer, err := s.answer(ctx, q, now)
		if stillWorks(ctx, err) {
			p.Servers.keep(s)
			return answer, s.explain(ctx, err)
		}
		s.close()
		if ctx.Err() != nil {
			return Answer{}, ctx.Err()
		}
	}
	s, err := p.startSession(ctx, t, program, now)
	if err != nil {
		return Answer{}, err
	}
	s.key = key
	answer, err := s.answer(ctx, q, now)
	if stillWorks(ctx, err) && s.seen != nil {
		defer p.Servers.keep(s)
	} else {
		defer s.close()
	}
	return answer, s.explain(ctx, err)
}

// stillWorks reports whether a server has answered, if only with a refusal.
func stillWorks(ctx context.Context, err error) bool {
	_, rejected := errors.AsType[*rejection](err)
	_, ours := errors.AsType[*Error](err)
	return ctx.Err() == nil && (err == nil || rejected || ours)
}

func (p Project) startSession(ctx context.Context, t trust, program Discovery, now *snapshot) (*session, error) {
	if program.runsProjectCode() {
		if sandbox.Probe().Kind == "none" || now.partial || len(now.secrets) > maxHidden {
			return nil, fail(ProviderUnavailable, "%s can run the project's own code, and no sandbox can keep that "+
				"from the workspace's secrets here. Use structural_search or grep.", program.Provider)
		}
		p.Hidden = slices.Concat(p.Hidden, now.secrets)
	}
	c, err := p.confine(ctx, t, program)
	if err != nil {
		return nil, err
	}
	if program.by == rustAnalyzer {
		c.linkRustLibrary(ctx)
	}
	s := &session{program: program, sandbox: c, open: map[string]bool{}}
	// The server outlives this query, so it is ended by name and not by the query's context.
	if s.server, err = c.serve(context.WithoutCancel(ctx), program); err != nil {
		c.close()
		return nil, err
	}
	if program.script != "" {
		s.talk = &tsserver{server: s.server, root: p.Files.Path()}
	} else {
		s.talk = newLanguageServer(s.server, program.by, p.Files.Path())
	}
	return s, nil
}

// errOutdated means that a server must start again to know the project as it is.
var errOutdated = errors.New("the project has changed")

func (s *session) answer(ctx context.Context, q *query, now *snapshot) (Answer, error) {
	defer context.AfterFunc(ctx, s.server.cancel)()
	s.server.frames.left = maxOutputBytes
	var err error
	if s.seen == nil {
		err = s.talk.start(now)
	} else {
		err = s.update(q.files, now)
	}
	if err != nil {
		return Answer{}, err
	}
	s.seen = now
	if _, watched := now.sources[q.at]; q.isFile && (q.at != s.current || !watched) {
		s.open[q.at], s.current = true, q.at
		if err := s.talk.open(q.at, q.text); err != nil {
			return Answer{}, err
		}
	}
	return s.talk.ask(q)
}

// update tells the server of the files that have changed since the last query.
func (s *session) update(files Files, now *snapshot) error {
	changes, sameProject := now.changesSince(s.seen)
	hears := s.program.by.hearsOfChanges
	if !sameProject || len(s.open) > maxOpen || !hears && len(changes) > maxOpen {
		return errOutdated
	}
	for _, change := range changes {
		s.current = ""
		var err error
		switch {
		case hears && s.open[change.at]:
			delete(s.open, change.at)
			err = s.talk.closeFile(change.at)
		case hears:
		case change.kind != fileChanged:
			err = errOutdated
		default:
			err = s.reopen(files, change.at)
		}
		if err != nil {
			return err
		}
	}
	if !hears || len(changes) == 0 {
		return nil
	}
	return s.talk.filesChanged(changes)
}

func (s *session) reopen(files Files, at string) error {
	text, err := files.Text(at)
	if err != nil {
		return errOutdated
	}
	s.open[at] = true
	return s.talk.change(at, text)
}

// explain gives a failure its category. Unless the server still works, it has ended afterwards.
func (s *session) explain(ctx context.Context, err error) error {
	name := s.program.Provider
	if _, ours := errors.AsType[*Error](err); err == nil || ours {
		return err
	}
	if _, rejected := errors.AsType[*rejection](err); rejected {
		return fail(ProviderError, "%s %v", name, err)
	}
	if !s.server.stop() {
		return unstartable(s.program)
	}
	// An older tsc behind a shim fails like this, and so does rustup's stand-in for a component that is missing.
	// Asking only now spares every other query the probe.
	if s.seen == nil && s.program.script == "" && (s.program.by == tsc || s.program.by == rustAnalyzer) {
		if probed := s.sandbox.probe(ctx, s.program); probed.Stage == Unavailable {
			return fail(ProviderUnavailable, "%s Use structural_search or grep instead.", probed.Problem)
		}
	}
	category := ProviderProtocol
	if errors.Is(err, errEnded) {
		category = ProviderError
	}
	return fail(category, "%s %v. Use grep instead.", name, err)
}

// close ends a server that is of no more use. It has written nothing that lasts, so it gets no farewell.
func (s *session) close() {
	s.server.close()
	s.sandbox.close()
}

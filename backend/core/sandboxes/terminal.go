package sandboxes

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
	"hecate/backend/sandbox"
)

// Terminals lists a run's terminals, for as long as it has its sandbox.
func (s *Sandboxes) Terminals(runID string) []sandbox.TerminalState {
	states := []sandbox.TerminalState{}
	if box := s.Box(runID); box != nil {
		for _, t := range box.Terminals() {
			states = append(states, t.State())
		}
	}
	return states
}

// Terminal finds one of a run's terminals.
func (s *Sandboxes) Terminal(runID, id string) (*sandbox.Terminal, error) {
	return s.Box(runID).Terminal(id)
}

// NewTerminal is a terminal of the operator's, which belongs to no run.
type NewTerminal struct {
	Workspace string            `json:"workspace"`
	Directory string            `json:"working_directory,omitempty" doc:"In the workspace."`
	Command   string            `json:"command,omitempty" doc:"A program if there are args, else shell text. Absent, the shell itself."`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Retain    int               `json:"output_byte_limit,omitempty" minimum:"0" doc:"How much of the end of the output is kept: 256 KiB if absent, 4 MiB at most."`
}

const maxOperatorTerminals = 16

// operatorTerminals have a sandbox each.
type operatorTerminals struct {
	mu     sync.Mutex
	boxes  map[string]*sandbox.Box // by terminal
	closed bool
}

func (s *Sandboxes) allowOperatorTerminals() error {
	if s.config.Sandbox.OperatorTerminals {
		return nil
	}
	return fault.New(fault.Forbidden, "Operator terminals are off, since they run commands with no approval.").
		Try("Set HECATE_OPERATOR_TERMINALS=1, then start Hecate again.")
}

// OpenTerminal starts an operator's terminal in a sandbox that has the folder's grants.
func (s *Sandboxes) OpenTerminal(ctx context.Context, request NewTerminal) (*sandbox.Terminal, error) {
	if err := s.allowOperatorTerminals(); err != nil {
		return nil, err
	}
	folder, spec, err := s.terminalSpec(request)
	if err != nil {
		return nil, err
	}
	release, err := s.Lease(ctx, folder, false)
	if err != nil {
		return nil, err
	}
	defer release()
	o := &s.operator
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || len(o.boxes) >= maxOperatorTerminals {
		return nil, fault.New(fault.Conflict,
			"Hecate is closing, or has its limit of %d operator terminals.", maxOperatorTerminals).
			Try("Delete one first.")
	}
	access := s.permissions.AccessOf(run.Task{Spec: run.Spec{WorkingDirectory: folder}})
	// No model reads it, so files show as they are.
	box, err := s.start(ctx, access, folder, s.stateDir(), new(sandbox.Secrets), Guest{})
	if err != nil {
		return nil, err
	}
	terminal, err := box.Open(spec)
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	if o.boxes == nil {
		o.boxes = map[string]*sandbox.Box{}
	}
	o.boxes[terminal.State().ID] = box
	return terminal, nil
}

func (s *Sandboxes) terminalSpec(request NewTerminal) (folder string, spec sandbox.TerminalSpec, err error) {
	if folder, err = workspace.Folder(request.Workspace); err != nil {
		return "", spec, err
	}
	if real, err := filepath.EvalSymlinks(folder); err == nil {
		folder = real
	}
	if slices.ContainsFunc(s.config.Hidden(), func(private string) bool { return fspath.Within(private, folder) }) &&
		!fspath.Within(s.config.WorkspaceDir(), filepath.Dir(folder)) {
		return "", spec, fault.New(fault.Invalid, "%s is Hecate's own data.", folder).Try("Choose a project's folder.")
	}
	spec.Dir = request.Directory
	if !filepath.IsAbs(spec.Dir) {
		spec.Dir = filepath.Join(folder, spec.Dir)
	}
	if spec.Dir, err = workspace.Folder(spec.Dir); err != nil {
		return "", spec, err
	} else if !fspath.Within(folder, spec.Dir) {
		return "", spec, fault.New(fault.Invalid, "The working directory %s escapes the workspace.", spec.Dir).
			Try("Give a folder inside %s.", folder)
	}
	for _, name := range slices.Sorted(maps.Keys(request.Env)) {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+request.Env[name], "\x00") {
			return "", spec, fault.New(fault.Invalid, "%.80q cannot be set as a variable.", name).
				Try("Give a name without =, and no NUL character.")
		}
		spec.Env = append(spec.Env, name+"="+request.Env[name])
	}
	spec.Retain = request.Retain
	spec.Argv, spec.Title, err = sandbox.TerminalCommand(request.Command, request.Args)
	return folder, spec, err
}

// OperatorTerminal finds a terminal that OpenTerminal started.
func (s *Sandboxes) OperatorTerminal(id string) (*sandbox.Terminal, error) {
	if err := s.allowOperatorTerminals(); err != nil {
		return nil, err
	}
	o := &s.operator
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.boxes[id].Terminal(id)
}

// DeleteTerminal ends an operator's terminal and forgets its output.
func (s *Sandboxes) DeleteTerminal(id string) error {
	if _, err := s.OperatorTerminal(id); err != nil {
		return err
	}
	o := &s.operator
	o.mu.Lock()
	box := o.boxes[id]
	delete(o.boxes, id)
	o.mu.Unlock()
	if box == nil {
		return nil // Another request was first.
	}
	return box.Close()
}

// EndOperatorTerminals ends their processes. What they printed can still be read.
func (s *Sandboxes) EndOperatorTerminals() (err error) {
	o := &s.operator
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, box := range o.boxes {
		err = errors.Join(err, box.Close())
	}
	return err
}

func (o *operatorTerminals) close() (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, box := range o.boxes {
		err = errors.Join(err, box.Close())
	}
	o.boxes, o.closed = nil, true
	return err
}

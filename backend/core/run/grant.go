package run

import (
	"cmp"
	"time"
)

// The kinds of grant.
const (
	GrantHost     = "host"
	GrantPort     = "port"
	GrantPath     = "path"
	GrantPackages = "packages" // the public registries and the user's mirrors
	GrantLogin    = "login"    // the user's login for one registry
	GrantEdits    = "edits"    // one task's file changes need not ask
	GrantHooks    = "hooks"    // a repository's hooks may run, while they have one digest
)

// Access is one thing that the user can let a task have. It is safe to show anywhere.
type Access struct {
	Kind     string `json:"kind" enum:"host,port,path,packages,login,edits,hooks"`
	Target   string `json:"target" required:"false" doc:"A host's name, a port on this computer's loopback, a folder, the host of a registry's login, or the SHA-256 of a repository's hooks. Empty for packages and edits."`
	Writable bool   `json:"writable,omitempty" doc:"For a path."`
}

// OnNetwork reports whether the access is to something on the network.
func (a Access) OnNetwork() bool {
	return a.Kind != GrantPath && a.Kind != GrantEdits && a.Kind != GrantHooks
}

// Describe names the access, to follow "Allow".
func (a Access) Describe() string {
	switch a.Kind {
	case GrantHost:
		return "connections to " + a.Target
	case GrantPort:
		return "connections to this computer's port " + a.Target
	case GrantPackages:
		return "installing packages"
	case GrantLogin:
		return "use of your login for " + a.Target
	case GrantEdits:
		return "edits"
	case GrantHooks:
		return "the repository's hooks"
	}
	if a.Writable {
		return "writing to " + a.Target
	}
	return "reading " + a.Target
}

// Covers reports whether whoever has this access has the other too.
func (a Access) Covers(other Access) bool {
	return a.Kind == other.Kind && a.Target == other.Target && (a.Writable || !other.Writable)
}

// GrantSpec gives an access to one task, or to all tasks on a folder or under it.
type GrantSpec struct {
	Folder string `json:"folder" required:"false" doc:"The project's folder. With task_id, it is that task's."`
	TaskID string `json:"task_id,omitempty" doc:"Limits the grant to one task with its subagents. For a chat's task it holds for the chat, whose id is stored."`
	Access
}

// SandboxGrant is a saved GrantSpec.
type SandboxGrant struct {
	ID string `json:"id"`
	GrantSpec
	CreatedAt time.Time `json:"created_at"`
}

// AccessRequest is what the agent asks for, and why.
type AccessRequest struct {
	Access
	Reason  string   `json:"reason" doc:"In the model's words."`
	Mirrors []string `json:"mirrors,omitempty" doc:"For packages, the hosts in the user's settings that come with the public registries."`
}

// RootID names what the user started and the task is part of: a chat, a subagent's first parent, or the task itself.
func (t Task) RootID() string {
	if t.Delegation != nil {
		return cmp.Or(t.Delegation.RootChatID, t.Delegation.RootTaskID)
	}
	return t.SessionID()
}

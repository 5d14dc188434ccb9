package run

import (
	"maps"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// HookKind marks the facts of a hook's command, which is no call of the model's.
const HookKind = "hook"

// HookHalted is the code of a run that a hook ended.
const HookHalted fault.Kind = "hook_halted"

// ApproveHooks is asked before a repository's hooks first run, and again when they have changed.
const ApproveHooks ApprovalKind = "hooks"

// HooksReason says what approving that means.
const HooksReason = "This repository has hooks: commands that run in the sandbox, without asking, " +
	"as the agent works. " +
	"They can block a step and add to what the model reads. If they or their scripts change, you are asked again."

// Hook is one of them, as it is written.
type Hook struct {
	Source  string `json:"source" doc:"The settings file."`
	Event   string `json:"event"`
	Matcher string `json:"matcher,omitempty"`
	If      string `json:"if,omitempty"`
	Command string `json:"command"`
}

// HookScript is a file that hooks may run.
type HookScript struct {
	Path   string `json:"path"`
	Digest string `json:"sha256"`
	Text   string `json:"text" doc:"Its start, if it is long. Empty for a program."`
}

// HookReview is what a consent to a repository's hooks is bound to.
type HookReview struct {
	Digest  string       `json:"sha256"`
	Hooks   []Hook       `json:"hooks"`
	Scripts []HookScript `json:"scripts"`
}

// HookDecision is what a hook wants. It can never allow.
type HookDecision string

// The decisions.
const (
	HookBlocks HookDecision = "block"
	HookAsks   HookDecision = "ask"
	HookHalts  HookDecision = "halt"
)

// HookTarget is what a hook ran for.
type HookTarget string

// The targets.
const (
	HookOnPrompt HookTarget = "prompt"
	HookOnCall   HookTarget = "call"
	HookOnResult HookTarget = "result"
	HookOnAnswer HookTarget = "answer"
)

// Hooked is a hook's answer.
type Hooked struct {
	HookID   string       `json:"tool_call_id"`
	Target   HookTarget   `json:"target"`
	CallID   string       `json:"target_call_id,omitempty"`
	Decision HookDecision `json:"decision,omitempty"`
	Detail   struct {
		Reason  string `json:"reason,omitempty"`
		Context string `json:"context,omitempty"`
		// Seen has the digests of the files that the model knew, and the hook changed.
		Seen map[string]string `json:"seen,omitempty"`
	} `json:"-"`
}

func (*Hooked) Type() string   { return "run.hooked" }
func (f *Hooked) private() any { return &f.Detail }

// HookState is how far a conversation has got with its hooks.
type HookState struct {
	Started, Answered map[string]bool    // by the id of a hook's command
	Verdicts          map[string]*Hooked // by call, the answer that blocks it or asks about it
	LastEnded         *Call              // the call whose result is the latest message
	Declined          string             // the digest of the hooks that the user would not run
	Halted            *Hooked            // ends the current run
	StopBlocks        int                // since the user last spoke

	contexts map[string]string // by call, what is to follow its result
}

// blockedPrompt takes the place of a message that must never reach the model.
const blockedPrompt = "[One of the user's hooks blocked this message.]"

// PromptBlocked reports whether a hook kept the user's latest message from the model.
func (s *State) PromptBlocked() bool { return s.LatestPrompt == blockedPrompt }

func (s *State) applyHooks(entry Entry) {
	h := &s.Hooks
	switch f := entry.Fact.(type) {
	case *Created:
		h.Halted, h.StopBlocks = nil, 0
	case *Prompted, *Delivered, *ModelStarted, *Compacting, *ToolBlocked:
		h.LastEnded = nil
	case *ToolStarted:
		if f.Kind == HookKind {
			h.Started = with(h.Started, f.CallID, true)
		}
	case *ToolEnded:
		if f.aside() {
			return
		}
		h.LastEnded = s.Call(f.CallID)
		if text := h.contexts[f.CallID]; text != "" {
			s.addContext(&ContextAdded{Kind: HookContext, Text: text})
		}
	case *Hooked:
		h.Answered = with(h.Answered, f.HookID, true)
		s.hooked(f)
	}
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func (s *State) hooked(f *Hooked) {
	h, context := &s.Hooks, f.Detail.Context
	if s.Seen != nil {
		maps.Copy(s.Seen, f.Detail.Seen)
	}
	if f.Decision == HookHalts && f.Target != HookOnAnswer {
		h.Halted = f
	}
	switch {
	case f.Target == HookOnCall:
		if f.Decision != "" {
			h.Verdicts = with(h.Verdicts, f.CallID, f)
		}
		if context != "" {
			h.contexts = with(h.contexts, f.CallID, joinLines(h.contexts[f.CallID], context))
		}
	case f.Target == HookOnAnswer:
		if f.Decision == HookBlocks {
			h.StopBlocks++
			s.prompt(&Prompted{Runtime: true, Text: "One of the user's hooks does not accept that the work is done. " +
				"What follows is its output.\n\n" + joinLines(f.Detail.Reason, context)})
		}
	case f.Target == HookOnPrompt && f.Decision != "":
		h.Halted = f
		s.withdrawPrompt()
	default:
		if text := joinLines(f.Detail.Reason, context); text != "" {
			s.addContext(&ContextAdded{Kind: HookContext, Text: text})
		}
	}
}

func joinLines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}

func (s *State) withdrawPrompt() {
	s.amend(s.NewPrompt.Place, func(m *llm.Message) { *m = llm.Message{Role: llm.User, Content: blockedPrompt} })
	if s.FirstPrompt == s.LatestPrompt {
		s.FirstPrompt = ""
	}
	s.LatestPrompt, s.NewPrompt = blockedPrompt, NewPrompt{}
}

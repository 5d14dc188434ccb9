// Package trajectory writes a run in the Agent Trajectory Interchange Format (ATIF), which Harbor reads.
// It holds what the journal does: secrets are masked, and attachments and images are left out.
package trajectory

import (
	"encoding/json"
	"time"
)

const schemaVersion = "ATIF-v1.7"

// Trajectory is a conversation up to the end of one run.
type Trajectory struct {
	SchemaVersion string       `json:"schema_version"`
	SessionID     string       `json:"session_id"`
	ID            string       `json:"trajectory_id"`
	Agent         agent        `json:"agent"`
	Steps         []*step      `json:"steps"`
	Totals        totals       `json:"final_metrics"`
	Outcome       outcome      `json:"extra"`
	Subagents     []Trajectory `json:"subagent_trajectories,omitempty"`
}

type agent struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Model   string `json:"model_name,omitempty"`
}

type outcome struct {
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
}

type step struct {
	ID          int        `json:"step_id"`
	At          time.Time  `json:"timestamp"`
	Source      string     `json:"source"` // system, user or agent
	Model       string     `json:"model_name,omitempty"`
	Effort      string     `json:"reasoning_effort,omitempty"`
	Message     string     `json:"message"`
	Reasoning   string     `json:"reasoning_content,omitempty"`
	Calls       []toolCall `json:"tool_calls,omitempty"`
	Observation struct {
		Results []*result `json:"results"`
	} `json:"observation,omitzero"`
	Metrics *metrics `json:"metrics,omitempty"`
	Extra   struct {
		Compaction bool `json:"compaction"`
	} `json:"extra,omitzero"`
}

type toolCall struct {
	ID        string          `json:"tool_call_id"`
	Name      string          `json:"function_name"`
	Arguments json.RawMessage `json:"arguments"`
}

type result struct {
	CallID    string        `json:"source_call_id"`
	Content   string        `json:"content"`
	Subagents []subagentRef `json:"subagent_trajectory_ref,omitempty"`
	Extra     struct {
		Failed bool `json:"is_error,omitempty"`
		Images int  `json:"images_left_out,omitempty"`
	} `json:"extra,omitzero"`
}

type subagentRef struct {
	ID string `json:"trajectory_id"`
}

// metrics has no cost if that is unknown.
type metrics struct {
	Prompt     int64    `json:"prompt_tokens"`
	Completion int64    `json:"completion_tokens"`
	Cached     int64    `json:"cached_tokens"`
	Dollars    *float64 `json:"cost_usd,omitempty"`
}

// totals also counts summaries, requests that broke off, and subagents.
type totals struct {
	Prompt     int64    `json:"total_prompt_tokens"`
	Completion int64    `json:"total_completion_tokens"`
	Cached     int64    `json:"total_cached_tokens"`
	Dollars    *float64 `json:"total_cost_usd,omitempty"`
	Steps      int      `json:"total_steps"`

	micros      int64
	costUnknown bool
}

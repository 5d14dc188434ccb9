package run

// MCPServer is an external server whose tools join a task's catalog.
type MCPServer struct {
	Name           string            `json:"name" doc:"With neither a command nor a url, it names a server that is saved in Settings."`
	Command        string            `json:"command,omitempty"`
	Args           []string          `json:"args,omitempty"`
	Dir            string            `json:"cwd,omitempty" doc:"Where the command starts; the home folder if absent."`
	Env            map[string]string `json:"env,omitempty" doc:"A value is $VAR, enc:<base64> or plain text. All but $VAR read back as [redacted]."`
	Confined       bool              `json:"confined,omitempty" doc:"Run the command in a sandbox that has the task's view, grants and limits."`
	URL            string            `json:"url,omitempty"`
	Headers        map[string]string `json:"headers,omitempty" doc:"Its values are like those of env."`
	ApprovalPolicy string            `json:"approval_policy,omitempty" doc:"auto (the default), require_approval or block."`
	ToolPolicies   map[string]string `json:"tool_policies,omitempty" doc:"An approval_policy for single tools, by the server's names for them."`
	TimeoutMS      int64             `json:"timeout_ms,omitempty" doc:"How long the server may take to start."`
	SecretsID      string            `json:"secrets_id,omitempty" doc:"Names the redacted values in the key store. Send it back with them."`
}

// MCPCall is what the event that ends an MCP tool's call adds.
type MCPCall struct {
	MCPServer string `json:"mcp_server,omitempty"`
	MCPTool   string `json:"mcp_tool,omitempty"`
	MCPResult string `json:"result,omitempty"` // "dispatched", "tool_error", "transport_error" or "blocked"
}

// MCPTarget is the tool that a call would reach.
type MCPTarget struct {
	Server   string `json:"server"`
	Tool     string `json:"tool"`
	Address  string `json:"address" doc:"The server's command line or URL, as it was configured."`
	Confined bool   `json:"confined,omitempty" doc:"The server runs in a sandbox."`
	Digest   string `json:"digest" doc:"Of the server's configuration and the tool's definition. The call runs only if neither has changed."`
}

package mcp

import (
	"encoding/json"
	"errors"
	"regexp"

	"github.com/pelletier/go-toml/v2"
)

// tomlStart matches a first line of TOML, after any comments: a table's header, or a key and its equals sign.
var tomlStart = regexp.MustCompile(`^(?:\s*#.*\n)*\s*(?:\[\[?[ \t]*[A-Za-z"']|[\w."'-]+[ \t]*=)`)

// codexServers gives the servers of Codex's config.toml as JSON.
func codexServers(text []byte) ([]byte, error) {
	var config struct {
		Servers any `toml:"mcp_servers" json:"mcp_servers"`
	}
	if err := toml.Unmarshal(text, &config); err != nil {
		const remedy = "Look for a missing quote or bracket, or a name that is given twice."
		if where, ok := errors.AsType[*toml.DecodeError](err); ok { // its text may quote a secret
			line, column := where.Position()
			return nil, invalid("The configuration is not valid TOML at line %d, column %d.", line, column).Try(remedy)
		}
		return nil, invalid("The configuration is not valid TOML.").Try(remedy)
	}
	if config.Servers == nil {
		return nil, invalid(
			"The configuration names no MCP server.",
		).Try("Give the tables that start with [mcp_servers.")
	}
	servers, err := json.Marshal(config)
	if err != nil || tooDeep(servers) {
		return nil, invalid("The configuration's servers hold a value that no setting takes.").
			Try("Look for inf, nan or deeply nested keys.")
	}
	return servers, nil
}

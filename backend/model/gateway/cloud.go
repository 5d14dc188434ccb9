package gateway

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
)

// The presets whose address depends on the user's resource, region or project.
const (
	azure   = "azure"
	bedrock = "bedrock"
	vertex  = "vertex"
)

var (
	azureHost   = regexp.MustCompile(`\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$`)
	bedrockHost = regexp.MustCompile(`^bedrock-(mantle|runtime)\.[\w-]+\.(api\.aws|amazonaws\.com)$`)
	vertexHost  = regexp.MustCompile(`^([\w-]+-)?aiplatform\.([\w-]+\.rep\.)?googleapis\.com$`)

	azureVersion    = regexp.MustCompile(`^api-version=[\w.-]*$`)
	azureDeployment = regexp.MustCompile(`^/openai/deployments/([^/]+)`)
	vertexLocation  = regexp.MustCompile(`^/v1\w*/projects/[^/]+/locations/[^/]+`)
	vertexClaude    = regexp.MustCompile(llm.VertexClaudePath + `(?:/models/([^/:]+))?`)
)

// cloudAt gives the preset that a host belongs to, among those three.
func cloudAt(host string) string {
	host = strings.ToLower(host)
	switch {
	case azureHost.MatchString(host):
		return azure
	case bedrockHost.MatchString(host):
		return bedrock
	case vertexHost.MatchString(host):
		return vertex
	}
	return ""
}

// cloudAddress is what an address from a cloud's console says.
type cloudAddress struct {
	base     string
	protocol llm.Protocol
	model    string // the deployment or the model, if the address names one
}

// readCloudAddress reports false for an address that is no cloud's, or has a path that it does not know.
// The protocol is the user's choice, and may be empty.
func readCloudAddress(u *url.URL, protocol llm.Protocol) (a cloudAddress, ok bool) {
	path := strings.TrimRight(u.Path, "/")
	trimmed, shown := cutEndpoint(path)
	a.protocol = cmp.Or(protocol, shown)
	if strings.HasPrefix(path, "/anthropic") || vertexClaude.MatchString(path) {
		a.protocol = cmp.Or(protocol, llm.Anthropic)
	}
	switch cloudAt(u.Hostname()) {
	case azure:
		a.base = "/openai/v1"
		if path != a.base { // that one is also a custom endpoint's, which speaks Chat Completions
			a.protocol = cmp.Or(a.protocol, llm.Responses)
		}
		if named := azureDeployment.FindStringSubmatch(path); named != nil {
			a.model = named[1]
		}
		if a.protocol == llm.Anthropic {
			a.base = "/anthropic/v1"
		}
	case bedrock:
		if trimmed == "" && strings.HasPrefix(u.Hostname(), "bedrock-mantle.") {
			a.protocol = cmp.Or(a.protocol, llm.Anthropic)
		}
		a.base, a.protocol = bedrockPath(trimmed, a.protocol), cmp.Or(a.protocol, llm.ChatCompletions)
	case vertex:
		location := vertexLocation.FindString(path)
		if location == "" {
			return a, false
		}
		a.protocol = cmp.Or(a.protocol, llm.ChatCompletions)
		a.base = vertexPath(location, trimmed, a.protocol)
		if named := vertexClaude.FindStringSubmatch(path); named != nil {
			a.model = named[1]
		}
	default:
		return a, false
	}
	a.base = u.Scheme + "://" + strings.ToLower(u.Host) + a.base
	return a, true
}

func bedrockPath(path string, protocol llm.Protocol) string {
	switch {
	case protocol == llm.Anthropic:
		return "/anthropic/v1"
	case path == "/v1":
		return path
	}
	return "/openai/v1"
}

func vertexPath(location, path string, protocol llm.Protocol) string {
	switch {
	case protocol == llm.Anthropic:
		return location + llm.VertexClaudePath
	case strings.HasPrefix(path, location+"/endpoints/"):
		return path
	}
	return location + "/endpoints/openapi"
}

// modelsInAddress gives the model that a pasted address names, if it does.
func modelsInAddress(pasted string) []string {
	if a, _ := readCloudAddress(parseURL(withScheme(unquote(pasted))), ""); a.model != "" {
		return []string{a.model}
	}
	return nil
}

// needsModelNames reports whether a provider's list of models is missing, or is not what the user can call.
// Azure lists every model that could be deployed.
func (p Provider) needsModelNames() bool {
	return p.PresetID == azure || p.hasNoList()
}

func (p Provider) hasNoList() bool {
	return p.PresetID == vertex || (p.Protocol == llm.Anthropic && (p.PresetID == azure || p.PresetID == bedrock))
}

func (p Provider) namesNeededError() error {
	return fault.New(fault.Upstream, "%s does not list the models that you can use.", p.Name).
		Try("Name them under Models. On Azure, give the names of your deployments.")
}

// keyStyle says in which header a server of Anthropic's protocol takes the key.
func (p Provider) keyStyle() llm.KeyStyle {
	switch {
	case p.PresetID == bedrock || p.PresetID == vertex || (p.PresetID == azure && p.KeyCommand != ""):
		return llm.BearerKey
	case p.KeyCommand != "" && presetAt(p.BaseURL).ID != "anthropic":
		return llm.BothKeyHeaders // a company's gateway may read either
	}
	return llm.ProtocolKey
}

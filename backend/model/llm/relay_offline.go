package llm

import (
	"regexp"
	"slices"

	"hecate/backend/platform/fault"
)

var (
	// webFields turn on a provider's search, or its connections to other servers.
	webFields = []string{"mcp_servers", "web_search_options", "search_parameters", "enable_search", "plugins"}
	// offlineTools are the types of tool that are known not to reach the web. A new type is presumed to.
	offlineTools = regexp.MustCompile(`^(function|custom|namespace|local_shell|shell|apply_patch|` +
		`file_search|image_generation|tool_search\w*|computer\w*|` +
		`(bash|text_editor|memory|code_execution|advisor)_\d+)$`)
	offlineGeminiTools = setOf("functiondeclarations", "codeexecution", "computeruse", "filesearch")
	// searchingModel matches the models that search with no tool, such as OpenRouter's with :online.
	searchingModel = regexp.MustCompile(
		`(?i):online\b|-search-(preview|api)|deep-research|(^|/)(sonar|compound)\b|^perplexity/`)
)

// KeepOffline takes out the tools by which the provider would reach the web for the caller. It refuses a
// request that would have it do so without a tool.
func (r *RelayRequest) KeepOffline() error {
	const remedy = "Allow the network for this task."
	if searchingModel.MatchString(r.Model) {
		return fault.New(fault.Forbidden, "%.80q searches the web, and this run has no network.", r.Model).Try(remedy)
	}
	r.body.removeMembers(webFields...)
	holders := []*jsonNode{r.body}
	var additions []*jsonNode
	remote := false
	r.body.walk(func(parent, child *jsonNode) {
		remote = remote || mediaOf(parent, child) == remoteMedia
		if child.key == "tools" && parent != r.body { // as in Codex's additional_tools, and in a namespace
			holders = append(holders, parent)
		}
		if addsWebTool(child) {
			additions = append(additions, parent)
		}
	})
	if remote {
		return fault.New(fault.Forbidden,
			"The request has the provider fetch a file from an address, and this run has no network.").Try(remedy)
	}
	for _, blocks := range additions {
		blocks.remove(addsWebTool)
	}
	var removed []*jsonNode
	for _, holder := range holders {
		removed = append(removed, r.removeWebTools(holder)...)
	}
	r.dropStaleChoice(removed, len(holders) > 1)
	return nil
}

func (r *RelayRequest) removeWebTools(holder *jsonNode) (removed []*jsonNode) {
	tools := holder.member("tools")
	if tools.startsWith("{") { // Google takes a lone object for a list of one
		if r.Protocol == Gemini {
			tools.remove(isGeminiWebTool)
		} else if reachesWeb(tools) {
			holder.removeMembers("tools")
		}
		return nil
	}
	if r.Protocol != Gemini {
		return tools.remove(reachesWeb)
	}
	return tools.remove(func(tool *jsonNode) bool {
		return len(tool.remove(isGeminiWebTool)) > 0 && len(tool.children) == 0
	})
}

// addsWebTool recognises the block by which Anthropic takes a tool in the middle of a conversation.
func addsWebTool(block *jsonNode) bool {
	definition := block.member("tool").member("definition")
	return definition != nil && reachesWeb(definition)
}

func isGeminiWebTool(member *jsonNode) bool { return !offlineGeminiTools[member.key] }

func reachesWeb(tool *jsonNode) bool {
	kind := tool.member("type")
	switch {
	case !kind.given(): // Anthropic's own tools have none. Routers pass on Google's, which have no name.
		return tool.member("name") == nil && tool.member("function") == nil
	case kind.text() == "shell": // in the provider's container it may have a network
		environment := tool.member("environment")
		return environment.given() && environment.member("type").text() != "local"
	}
	return !offlineTools.MatchString(kind.text())
}

// dropStaleChoice removes what a provider would refuse once these tools are gone.
func (r *RelayRequest) dropStaleChoice(removed []*jsonNode, toolsElsewhere bool) {
	if len(removed) == 0 {
		return
	}
	if len(r.body.member("tools").list()) == 0 && !toolsElsewhere {
		r.body.removeMembers("tools", "tool_choice", "parallel_tool_calls", "toolConfig")
	}
	choice := r.body.get("tool_choice")
	chosen := func(tool *jsonNode) bool {
		name, kind := choice.member("name").text(), choice.member("type").text()
		return (name != "" && name == tool.member("name").text()) ||
			(kind != "" && kind == tool.member("type").text())
	}
	if slices.ContainsFunc(removed, chosen) {
		r.body.removeMembers("tool_choice")
	}
}

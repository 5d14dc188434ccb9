package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
)

// Bounds that every provider accepts.
const (
	maxAliasBytes       = 64
	maxDescriptionBytes = 2048
	maxSchemaBytes      = 64 << 10
)

var (
	unfitForName     = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	unfitForProperty = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
)

// definition is one tool of a server, in a form that every provider takes.
type definition struct {
	name, description string
	given, schema     json.RawMessage
	// listed is the whole tool, as the server gave it.
	listed json.RawMessage
	// renamed maps the model's names for arguments to the server's.
	renamed map[string]string
	// problem says why the tool cannot be offered.
	problem string
}

func define(text json.RawMessage) definition {
	var listed struct {
		Name, Title, Description string
		InputSchema              json.RawMessage
		Execution                struct{ TaskSupport string }
	}
	_ = json.Unmarshal(text, &listed) // a field of the wrong type stays empty
	d := definition{
		name:   listed.Name,
		given:  listed.InputSchema,
		listed: text,
		description: run.Clip(
			cmp.Or(strings.TrimSpace(listed.Description), listed.Title, listed.Name),
			maxDescriptionBytes,
		),
	}
	d.problem = d.adapt()
	if listed.Execution.TaskSupport == "required" {
		d.problem = "it runs only as a background task, which Hecate does not use"
	}
	return d
}

// alias depends on the two names alone, so no other tool's coming or going changes it.
func alias(server, tool string) string {
	plain := "mcp__" + server + "__" + tool
	if len(plain) <= maxAliasBytes && !unfitForName.MatchString(plain) && !strings.Contains(server+"_", "__") {
		return plain
	}
	const serverBytes = 20
	short := unfitForName.ReplaceAllString(server, "_")
	return withDigest(
		"mcp__"+short[:min(len(short), serverBytes)]+"__"+unfitForName.ReplaceAllString(tool, "_"),
		server,
		tool,
	)
}

// withDigest cuts a cleaned name to size, and tells it from others that were cleaned to the same.
func withDigest(cleaned string, original ...any) string {
	mark := "_" + digest(original...)[:8]
	return cleaned[:min(len(cleaned), maxAliasBytes-len(mark))] + mark
}

func (d definition) offer(server string) llm.Tool {
	return llm.Tool{Name: alias(server, d.name), Description: d.description, Parameters: d.schema}
}

func tokens(tools ...llm.Tool) int { return int((&llm.Request{Tools: tools}).Estimate()) }

// object is a piece of a schema, whose keywords are an open set.
type object = map[string]any

// adapt makes the schema one plain object at its root, with property names that
// all providers allow. The server still checks the arguments against its own.
func (d *definition) adapt() (problem string) {
	if len(d.given) > maxSchemaBytes {
		return "its input schema is larger than 64 KiB"
	}
	var root object
	decoder := json.NewDecoder(bytes.NewReader(d.given))
	decoder.UseNumber()
	if len(d.given) > 0 && decoder.Decode(&root) != nil {
		return "its input schema is not a JSON object"
	}
	before, _ := json.Marshal(root) // it was just decoded
	properties, required, ok := flatten(root, root, new(int))
	if !ok {
		return "its input schema does not describe an object of named arguments"
	}
	adapted := object{}
	maps.Copy(adapted, root)
	for _, keyword := range []string{
		"oneOf", "anyOf", "allOf", "$ref", "not", "enum", "const", "if", "then", "else", "required",
	} {
		delete(adapted, keyword)
	}
	d.renamed = map[string]string{}
	for _, name := range slices.Collect(maps.Keys(properties)) {
		if name == "" || len(name) > maxAliasBytes || unfitForProperty.MatchString(name) {
			fit := withDigest(unfitForProperty.ReplaceAllString(name, "_"), name)
			d.renamed[fit], properties[fit] = name, properties[name]
			delete(properties, name)
			if i := slices.Index(required, name); i >= 0 {
				required[i] = fit
			}
		}
	}
	adapted["type"], adapted["properties"] = "object", properties
	if len(required) > 0 {
		adapted["required"] = required
	}
	repairSchema(adapted)
	d.schema, _ = json.Marshal(adapted)
	if bytes.Equal(d.schema, before) {
		var kept bytes.Buffer // the author's order of arguments means something to a model
		_ = json.Compact(&kept, d.given)
		d.schema = kept.Bytes()
	}
	return ""
}

// flatten gathers the properties of a schema and its branches, and the names
// that are required whichever branch is taken.
func flatten(root, schema object, visits *int) (properties object, required []string, ok bool) {
	const maxVisits = 256 // a reference may lead back to itself
	kind := schema["type"]
	kinds, _ := kind.([]any)
	own, isObject := schema["properties"].(object)
	*visits++
	if *visits > maxVisits || (kind != nil && kind != "object" && !slices.Contains(kinds, "object")) ||
		(!isObject && schema["properties"] != nil) {
		return nil, nil, false
	}
	properties = maps.Collect(maps.All(own))
	names, _ := schema["required"].([]any)
	for _, name := range names {
		if name, ok := name.(string); ok {
			required = append(required, name)
		}
	}
	for _, keyword := range []string{"$ref", "allOf", "oneOf", "anyOf"} {
		branches, _ := schema[keyword].([]any)
		if reference, ok := schema[keyword].(string); ok {
			branches = []any{follow(root, reference)}
		}
		every, usable, needs := keyword == "$ref" || keyword == "allOf", 0, map[string]int{}
		for _, branch := range branches {
			branch, isObject := branch.(object)
			theirs, needed, ok := flatten(root, branch, visits)
			if !ok || !isObject {
				continue
			}
			usable++
			for _, name := range needed {
				needs[name]++
			}
			for name, property := range theirs {
				properties[name] = joined(properties[name], property, every)
			}
		}
		if usable < len(branches) && (every || usable == 0) {
			return nil, nil, false
		}
		for _, name := range slices.Sorted(maps.Keys(needs)) {
			if (every || needs[name] >= usable) && !slices.Contains(required, name) {
				required = append(required, name)
			}
		}
	}
	return properties, required, true
}

// joined describes a property that two branches both have.
func joined(earlier, later any, every bool) any {
	switch {
	case earlier == nil || digest(earlier) == digest(later):
		return later
	case every:
		return earlier
	}
	return object{"anyOf": []any{earlier, later}}
}

// follow gives nil for a reference that leads out of the schema.
func follow(root object, reference string) (at any) {
	path, local := strings.CutPrefix(reference, "#/")
	if !local {
		return nil
	}
	at = root
	for step := range strings.SplitSeq(path, "/") {
		parent, _ := at.(object)
		at = parent[step]
	}
	return at
}

// repairSchema repairs the two slips for which providers refuse a whole request: a list
// with no items, and the "required": true of an old draft.
func repairSchema(part any) {
	switch schema := part.(type) {
	case []any:
		for _, branch := range schema {
			repairSchema(branch)
		}
	case object:
		kinds, _ := schema["type"].([]any)
		if (schema["type"] == "array" || slices.Contains(kinds, "array")) && schema["items"] == nil {
			schema["items"] = object{}
		}
		if _, list := schema["required"].([]any); !list {
			if _, ours := schema["required"].([]string); !ours {
				delete(schema, "required")
			}
		}
		for _, keyword := range []string{"items", "additionalProperties", "oneOf", "anyOf", "allOf"} {
			repairSchema(schema[keyword])
		}
		for _, keyword := range []string{"properties", "$defs", "definitions"} {
			named, _ := schema[keyword].(object)
			for _, inner := range named {
				repairSchema(inner)
			}
		}
	}
}

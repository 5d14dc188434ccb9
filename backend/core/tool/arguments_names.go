package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"hecate/backend/platform/bound"
)

// maxMembers is far more than any tool takes. It bounds the work and the error for a runaway reply.
const maxMembers = 32

var errNotObject = errors.New("the arguments must be one complete JSON object")

// members are those of a JSON object. Unlike a map, they keep their order and a name that occurs twice.
type members []member

type member struct {
	name  string
	value json.RawMessage
}

func parseMembers(object json.RawMessage) (given members, err error) {
	object = bytes.TrimSpace(object)
	if len(object) == 0 || string(object) == "null" {
		return nil, nil
	}
	if object[0] != '{' || !json.Valid(object) {
		return nil, errNotObject
	}
	decoder := json.NewDecoder(bytes.NewReader(object))
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		if len(given) == maxMembers {
			return nil, fmt.Errorf("there are more than %d arguments", maxMembers)
		}
		var m member
		token, _ := decoder.Token() // in a valid object, it is a name
		m.name, _ = token.(string)
		err = decoder.Decode(&m.value)
		given = append(given, m)
	}
	return given, err
}

func (ms members) value(name string) json.RawMessage {
	if i := slices.IndexFunc(ms, func(m member) bool { return m.name == name }); i >= 0 {
		return ms[i].value
	}
	return nil
}

func (ms members) encode() json.RawMessage {
	parts := make([]string, len(ms))
	for i, m := range ms {
		name, _ := json.Marshal(m.name) // strings always encode
		parts[i] = string(name) + ":" + string(m.value)
	}
	return json.RawMessage("{" + strings.Join(parts, ",") + "}")
}

// renaming gives the members of one object the names that a tool has for them.
type renaming struct {
	tool       string
	parameters []parameter
	prefix     string // for an object in a list, such as "steps[0]."

	renamed  members
	sentAs   map[string]string
	changed  bool
	refused  []string // the full names of the arguments that the problems are about
	problems []error
}

// rename matches each argument to a parameter, by name or alias, and refuses the rest. Only nulls are dropped.
func rename(tool string, parameters []parameter, prefix string, object json.RawMessage) *renaming {
	r := &renaming{tool: tool, parameters: parameters, prefix: prefix, sentAs: map[string]string{}}
	given, err := parseMembers(object)
	if err != nil {
		r.problems = append(r.problems, err)
	}
	var unknown members
	for _, m := range given {
		if p, ok := r.parameter(m.name); ok {
			r.set(p, m.name, m.value)
		} else if string(m.value) != "null" {
			unknown = append(unknown, m)
		}
	}
	for _, a := range aliases {
		unknown = slices.DeleteFunc(unknown, func(m member) bool { return r.applyAlias(a, m) })
	}
	for _, m := range unknown {
		r.checkExtra(m)
	}
	return r
}

func (r *renaming) parameter(name string) (parameter, bool) {
	i := slices.IndexFunc(r.parameters, func(p parameter) bool { return p.name == name })
	if i < 0 {
		i = slices.IndexFunc(r.parameters, func(p parameter) bool { return foldName(p.name) == foldName(name) })
	}
	if i < 0 {
		return parameter{}, false
	}
	return r.parameters[i], true
}

func (r *renaming) refuse(name, format string, args ...any) {
	r.refused = append(r.refused, r.prefix+name)
	r.problems = append(r.problems, fmt.Errorf("%.80q %s", r.prefix+name, fmt.Sprintf(format, args...)))
}

func (r *renaming) applyAlias(a alias, m member) bool {
	if !appliesTo(a.tools, a.names, r.tool, m.name) {
		return false
	}
	p, ok := r.parameter(a.to)
	if !ok {
		return false
	}
	var err error
	if a.convert != nil {
		m.value, err = a.convert(m.value, r.renamed)
	}
	if err != nil {
		r.refuse(m.name, "%v", err)
	} else {
		r.set(p, m.name, m.value)
	}
	return true
}

func (r *renaming) checkExtra(m member) {
	i := slices.IndexFunc(extras, func(e extra) bool { return appliesTo(e.tools, e.names, r.tool, m.name) })
	switch {
	case i < 0:
		r.refuse(m.name, "is not an argument, so nothing was done; %s", r.knownNames())
	case extras[i].accepted != "" && extras[i].accepted != trimQuotes(m.value):
		r.refuse(m.name, "is not an argument, so nothing was done; %s, and %s", extras[i].remedy, r.knownNames())
	default:
		r.renamed = append(r.renamed, m)
	}
}

func (r *renaming) knownNames() string {
	if len(r.parameters) == 0 {
		return r.tool + " takes none"
	}
	var names []string
	for _, p := range r.parameters {
		names = append(names, strconv.Quote(p.name))
	}
	return "the names here are " + strings.Join(names, ", ")
}

func (r *renaming) set(p parameter, sentAs string, value json.RawMessage) {
	if p.members != nil {
		value = r.renameItems(p, value)
	}
	if r.tool == "shell_exec" && p.name == "command" {
		if line, ok := commandLine(value); ok {
			value, r.changed = line, true
		}
	}
	i := slices.IndexFunc(r.renamed, func(m member) bool { return m.name == p.name })
	r.changed = r.changed || sentAs != p.name || i >= 0
	switch {
	case i < 0:
		r.renamed = append(r.renamed, member{p.name, value})
		r.sentAs[p.name] = sentAs
	case p.absent(r.renamed[i].value):
		r.renamed[i].value = value
		r.sentAs[p.name] = sentAs
	case !p.absent(value) && !p.same(r.renamed[i].value, value):
		r.refuse(sentAs, "and %q disagree, so nothing was done; send only %q", r.prefix+r.sentAs[p.name], p.name)
	}
}

// renameItems leaves anything but a list of objects as it is, for decode to refuse.
func (r *renaming) renameItems(p parameter, list json.RawMessage) json.RawMessage {
	var items []json.RawMessage
	if inner := unquoted(list); bound.TooManyValues(inner) || json.Unmarshal(inner, &items) != nil {
		return list
	}
	changed := false
	parts := make([]string, len(items))
	for i, item := range items {
		if item[0] != '{' {
			return list
		}
		inner := rename(r.tool, p.members, fmt.Sprintf("%s%s[%d].", r.prefix, p.name, i), item)
		if inner.problems != nil {
			r.refused = append(r.refused, inner.refused...)
			r.problems = append(r.problems, inner.problems...)
			return list // the other items are likely to have the same fault
		}
		changed = changed || inner.changed
		parts[i] = string(inner.renamed.encode())
	}
	if !changed {
		return list
	}
	r.changed = true
	return json.RawMessage("[" + strings.Join(parts, ",") + "]")
}

func (p parameter) absent(value json.RawMessage) bool {
	return value == nil || string(value) == "null" || !p.required && !p.emptyOK && string(value) == `""`
}

func (p parameter) same(a, b json.RawMessage) bool {
	if p.Type == "integer" || p.Type == "boolean" {
		return trimQuotes(a) == trimQuotes(b)
	}
	var one, other any
	return !bound.TooManyValues(a) && !bound.TooManyValues(b) &&
		json.Unmarshal(a, &one) == nil && json.Unmarshal(b, &other) == nil && reflect.DeepEqual(one, other)
}

// unquoted gives the list or the object that a model has sent in quotes.
func unquoted(value json.RawMessage) json.RawMessage {
	var inner string
	if json.Unmarshal(value, &inner) == nil {
		return json.RawMessage(inner)
	}
	return value
}

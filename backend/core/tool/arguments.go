package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hecate/backend/core/policy"
	"hecate/backend/model/llm"
	"hecate/backend/platform/bound"
)

// Spec describes a tool whose arguments are the struct A. Its fields are
// strings, ints (never negative), bools, pointers to strings or bools, lists of strings or
// of such structs, and maps of strings, with these tags:
//
//	json   the name; a field without omitempty is required
//	doc    the description
//	enum   the allowed strings, separated by commas
//	empty  "ok" if a required string may be empty
//
// Any other argument is refused, unless aliases or extras lists it.
type Spec[A any] struct {
	Name, About string
	MinEffect   policy.Effect
	Bind        func(A) (Call, error)
}

// New makes a tool whose schema and argument checks both come from A.
func New[A any](spec Spec[A]) Tool {
	parameters, described := describe(reflect.TypeFor[A]())
	return Tool{
		Tool:      llm.Tool{Name: spec.Name, Description: spec.About, Parameters: described},
		MinEffect: spec.MinEffect,
		// A call is recorded under the tool's own names, so that all who read it see what will run.
		ForJournal: func(arguments json.RawMessage) json.RawMessage {
			if r := rename(spec.Name, parameters, "", arguments); r.changed && r.problems == nil {
				return r.renamed.encode()
			}
			return arguments
		},
		Bind: func(arguments json.RawMessage) (Call, error) {
			var args A
			if err := decode(rename(spec.Name, parameters, "", arguments), reflect.ValueOf(&args).Elem()); err != nil {
				return Call{}, err
			}
			return spec.Bind(args)
		},
	}
}

// parameter is one argument. Its exported fields are its JSON schema.
type parameter struct {
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	// Items and Values say what a list and a map hold.
	Items  json.RawMessage `json:"items,omitempty"`
	Values *parameter      `json:"additionalProperties,omitempty"`

	name              string
	required, emptyOK bool
	members           []parameter // of each item in a list of structs, whose values the tool checks
}

// descriptions caches the results of describe, since some tools are made again for each attempt.
var descriptions sync.Map

func describe(t reflect.Type) ([]parameter, json.RawMessage) {
	type description struct {
		parameters []parameter
		schema     json.RawMessage
	}
	cached, _ := descriptions.Load(t)
	d, known := cached.(description)
	if !known {
		d.parameters = parametersOf(t)
		d.schema = schema(d.parameters)
		descriptions.Store(t, d)
	}
	return d.parameters, d.schema
}

func parametersOf(t reflect.Type) (parameters []parameter) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		p := parameter{
			name:        name,
			required:    options == "",
			emptyOK:     field.Tag.Get("empty") == "ok",
			Description: field.Tag.Get("doc"),
		}
		if values := field.Tag.Get("enum"); values != "" {
			p.Enum = strings.Split(values, ",")
		}
		switch field.Type {
		case reflect.TypeFor[string]():
			p.Type = "string"
		case reflect.TypeFor[*string](): // an empty one differs from none
			p.Type, p.emptyOK = "string", true
		case reflect.TypeFor[int]():
			p.Type = "integer"
		case reflect.TypeFor[bool](), reflect.TypeFor[*bool]():
			p.Type = "boolean"
		case reflect.TypeFor[[]string]():
			p.Type, p.Items = "array", json.RawMessage(`{"type":"string"}`)
		case reflect.TypeFor[map[string]string]():
			p.Type, p.Values = "object", &parameter{Type: "string"}
		default:
			if field.Type.Kind() != reflect.Slice || field.Type.Elem().Kind() != reflect.Struct {
				panic(fmt.Sprintf("tool: %s.%s has no schema", t, field.Name))
			}
			p.members = parametersOf(field.Type.Elem())
			p.Type, p.Items = "array", schema(p.members)
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// schema keeps the order of the fields, since models write arguments in the
// order that they were shown, and a path should come before its content.
func schema(parameters []parameter) json.RawMessage {
	var properties, required []string
	for _, p := range parameters {
		body, _ := json.Marshal(p) // strings always encode
		properties = append(properties, fmt.Sprintf("%q:%s", p.name, body))
		if p.required {
			required = append(required, strconv.Quote(p.name))
		}
	}
	text := `{"type":"object","properties":{` + strings.Join(properties, ",") + "}"
	if len(required) > 0 {
		text += `,"required":[` + strings.Join(required, ",") + "]"
	}
	return json.RawMessage(text + "}")
}

// decode accepts mistakes whose meaning is clear:
// null for an optional argument, and a number, boolean, list or map in quotes.
func decode(r *renaming, into reflect.Value) error {
	problems := r.problems
	if len(problems) > 0 && len(r.refused) == 0 {
		return errors.Join(problems...) // no argument could be read
	}
	for i, p := range r.parameters {
		value := r.renamed.value(p.name)
		if p.absent(value) {
			if p.required {
				problems = append(problems, fmt.Errorf("%q is required, and must be %s", p.name, p.expects()))
			}
		} else if !p.set(into.Field(i), value) {
			problems = append(problems, fmt.Errorf("%q must be %s", p.name, p.expects()))
		}
	}
	return errors.Join(problems...)
}

func (p parameter) set(field reflect.Value, value json.RawMessage) bool {
	switch p.Type {
	case "string":
		var text string
		err := json.Unmarshal(value, &text)
		if field.Kind() == reflect.Pointer {
			field.Set(reflect.ValueOf(&text))
		} else {
			field.SetString(text)
		}
		return err == nil && (text != "" || p.emptyOK) && (p.Enum == nil || slices.Contains(p.Enum, text))
	case "array", "object":
		value = unquoted(value)
		return !bound.TooManyValues(value) && json.Unmarshal(value, field.Addr().Interface()) == nil
	case "integer":
		n, ok := wholeNumber(value)
		field.SetInt(int64(n))
		return ok
	}
	b, err := strconv.ParseBool(trimQuotes(value))
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.ValueOf(&b))
	} else {
		field.SetBool(b)
	}
	return err == nil
}

func (p parameter) expects() string {
	switch {
	case p.Enum != nil:
		return "one of: " + strings.Join(p.Enum, ", ")
	case p.Type == "integer":
		return "a whole number that is not negative"
	case p.Type == "boolean":
		return "true or false"
	case p.members != nil:
		return "a list of objects"
	case p.Type == "array":
		return "a list of strings"
	case p.Type == "object":
		return "an object whose values are strings"
	case p.required && !p.emptyOK:
		return "a string that is not empty"
	}
	return "a string"
}

// limitOr gives the limit that was asked for, capped at most, or fallback if there was none.
func limitOr(asked, fallback, most int) int {
	if asked == 0 {
		return fallback
	}
	return min(asked, most)
}

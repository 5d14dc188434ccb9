// Package jsonschema takes the place of the validator that mcp-go imports for two
// server options, neither of which Hecate uses: its tools decode their arguments
// into types. The real one compiles five metaschemas whenever the program starts,
// in each sandbox too, for 8 ms and 2 MiB. Here every entry point is an error.
package jsonschema

import (
	"errors"
	"io"
)

var errLeftOut = errors.New("the JSON Schema validator is left out of this build; remove its replace line from go.mod")

type (
	// Schema validates nothing.
	Schema struct{}
	// Compiler compiles nothing.
	Compiler struct{}
	// ValidationError is never returned.
	ValidationError struct {
		error
		Causes           []*ValidationError
		InstanceLocation []string
		ErrorKind        interface{ LocalizedString(printer any) string }
	}
)

// NewCompiler gives a compiler that fails.
func NewCompiler() *Compiler { return &Compiler{} }

// UnmarshalJSON fails.
func UnmarshalJSON(io.Reader) (any, error) { return nil, errLeftOut }

// AddResource fails.
func (*Compiler) AddResource(string, any) error { return errLeftOut }

// Compile fails.
func (*Compiler) Compile(string) (*Schema, error) { return nil, errLeftOut }

// Validate fails.
func (*Schema) Validate(any) error { return errLeftOut }

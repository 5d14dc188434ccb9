// Package config reads the environment and holds the settings that the user
// can change while Hecate runs. A variable that is set wins over a setting. A
// value that cannot be understood stops start-up; none is guessed at.
package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/backend/platform/fault"
)

// Env is what the environment fixes for the life of the process.
type Env struct {
	Address          string
	AllowNonLoopback bool
	RuntimeToken     string
	InferenceToken   string // guards /v1
	AllowedOrigins   []string

	AddressFixed, DataDirFixed bool // a variable gave them

	DataDir    string
	SQLitePath string // "" with the memory backend

	Providers    []Provider
	ProviderURLs map[string]string // every PROVIDER_<NAME>_BASE_URL, registered or not, by lower-case name
	MaxAttempts  int
	RetryBackoff time.Duration
	Failover     bool
	APIKeys      map[string]string // every variable that ends in _API_KEY, for the user to import

	// AttemptsFixed means that a variable gave MaxAttempts, so no run waits out an outage.
	AttemptsFixed bool

	ModelCalls      int // for a task that names no limit
	MaxPromptTokens int // 0 leaves it to the model's window
	MaxOutputBytes  int64

	Sandbox   Sandbox
	Tools     Tools
	Code      Code
	Telemetry Telemetry
	Browser   Browser
	MCP       MCP
	Agents    Agents
	Guidance  Guidance

	locks []lock
}

// Provider is a model server given by PROVIDER_<NAME>_ variables.
type Provider struct {
	ID, BaseURL, APIKey, Kind, Protocol string
	KeyCommand                          string
	Window                              int
	Models                              []string
}

// variables reads values and collects what is wrong with them.
type variables struct {
	values map[string]string
	errs   []error
}

const (
	failoverVariable = "HECATE_PROVIDER_FAILOVER_ENABLED"
	attemptsVariable = "HECATE_PROVIDER_MAX_ATTEMPTS"
)

// Read parses an environment in the form that os.Environ gives.
func Read(environ []string) (*Env, error) {
	v := &variables{values: map[string]string{}}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		v.values[name] = strings.TrimSpace(value)
	}
	env := &Env{
		Address:          cmp.Or(v.values["HECATE_ADDRESS"], "127.0.0.1:8765"),
		AddressFixed:     v.values["HECATE_ADDRESS"] != "",
		DataDirFixed:     v.values["HECATE_DATA_DIR"] != "",
		AllowNonLoopback: v.flag("HECATE_ALLOW_NON_LOOPBACK_BIND"),
		RuntimeToken:     v.values["HECATE_RUNTIME_TOKEN"],
		InferenceToken:   v.values["HECATE_INFERENCE_TOKEN"],
		AllowedOrigins:   splitList(v.values["HECATE_ALLOWED_ORIGINS"]),
		Providers:        v.providers(),
		ProviderURLs:     v.providerURLs(),
		MaxAttempts:      v.number(attemptsVariable, 2),
		AttemptsFixed:    v.values[attemptsVariable] != "",
		RetryBackoff:     v.duration("HECATE_PROVIDER_RETRY_BACKOFF", 200*time.Millisecond),
		Failover:         v.values[failoverVariable] == "" || v.flag(failoverVariable),
		APIKeys:          v.apiKeys(),
		MaxPromptTokens:  v.number("HECATE_MAX_PROMPT_TOKENS", 0),
		ModelCalls:       v.number(modelCallsVariable, 8),
		MaxOutputBytes:   int64(v.number("HECATE_TASK_MAX_OUTPUT_BYTES", 4<<20)),
		Sandbox:          v.sandbox(),
		Tools:            v.tools(),
		Code:             v.code(),
		Telemetry:        v.telemetry(),
		Browser:          v.browser(),
		MCP:              v.mcp(),
		Agents:           v.agents(),
		Guidance:         v.guidance(),
		locks:            v.locks(),
	}
	v.storage(env)
	if len(v.errs) > 0 {
		return nil, v.errs[0]
	}
	return env, nil
}

func (v *variables) fail(err error) { v.errs = append(v.errs, err) }

func (v *variables) refuse(name, want string) {
	v.fail(fault.New(fault.Invalid, "%s is %.80q, but it must be %s.", name, v.values[name], want).
		Try("Correct the variable or unset it, then start Hecate again."))
}

func (v *variables) flag(name string) bool {
	switch strings.ToLower(v.values[name]) {
	case "1", "true", "yes", "on":
		return true
	case "", "0", "false", "no", "off":
	default:
		v.refuse(name, "true or false")
	}
	return false
}

func (v *variables) number(name string, fallback int) int {
	if v.values[name] == "" {
		return fallback
	}
	n, err := strconv.Atoi(v.values[name])
	if err != nil || n < 1 {
		v.refuse(name, "a whole number of 1 or more")
	}
	return n
}

func (v *variables) duration(name string, fallback time.Duration) time.Duration {
	if v.values[name] == "" {
		return fallback
	}
	d, err := time.ParseDuration(v.values[name])
	if err != nil || d <= 0 {
		v.refuse(name, "a duration such as 200ms or 30s")
	}
	return d
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

func (v *variables) providers() (providers []Provider) {
	for variable := range v.values {
		prefix, ok := strings.CutSuffix(variable, "PRECONFIGURED")
		name, named := strings.CutPrefix(prefix, "PROVIDER_")
		name = strings.Trim(name, "_")
		if !ok || !named || name == "" || !v.flag(variable) {
			continue
		}
		provider := Provider{
			ID:         strings.ToLower(name),
			BaseURL:    v.values[prefix+"BASE_URL"],
			APIKey:     v.values[prefix+"API_KEY"],
			KeyCommand: strings.TrimSpace(v.values[prefix+"KEY_COMMAND"]),
			Kind:       strings.ToLower(v.values[prefix+"KIND"]),
			Models:     splitList(v.values[prefix+"MODELS"]),
			Protocol:   strings.ToLower(v.values[prefix+"PROTOCOL"]),
			Window:     v.number(prefix+"CONTEXT_WINDOW", 0),
		}
		if !slices.Contains([]string{"", "cloud", "local"}, provider.Kind) {
			v.refuse(prefix+"KIND", "cloud or local")
		}
		providers = append(providers, provider)
	}
	slices.SortFunc(providers, func(a, b Provider) int { return cmp.Compare(a.ID, b.ID) })
	return providers
}

func (v *variables) providerURLs() map[string]string {
	urls := map[string]string{}
	for variable, value := range v.values {
		if name, ok := strings.CutPrefix(variable, "PROVIDER_"); ok && strings.HasSuffix(name, "_BASE_URL") {
			urls[strings.ToLower(strings.TrimSuffix(name, "_BASE_URL"))] = value
		}
	}
	return urls
}

func (v *variables) apiKeys() map[string]string {
	keys := map[string]string{}
	for variable, value := range v.values {
		if strings.HasSuffix(variable, "_API_KEY") && value != "" {
			keys[variable] = value
		}
	}
	return keys
}

package config

import (
	"fmt"
	"slices"
	"sync"

	"hecate/backend/core/policy"
	"hecate/backend/platform/effort"
	"hecate/backend/platform/fault"
)

// Settings are what the user can change, with effect at once.
type Settings struct {
	Gates           []policy.Gate `json:"approval_policies" doc:"The tool families that ask first: shell_exec, git_exec, file_write, network_egress, read_file, all_tools."`
	MaxModelCalls   int           `json:"max_model_calls" doc:"The limit that the window and the terminal client give a new task."`
	SystemPrompt    string        `json:"system_prompt" doc:"The broadest layer of every agent's instructions."`
	DefaultProvider string        `json:"default_provider"`
	DefaultModel    string        `json:"default_model"`
	ReasoningEffort string        `json:"reasoning_effort" doc:"For tasks and chats that name none. Empty gives each model the level that suits coding."`
	CheaperProvider string        `json:"cheaper_provider"`
	CheaperModel    string        `json:"cheaper_model" doc:"The model for subagents and for summaries of long conversations. Empty means the run's own."`
	Workers         int           `json:"queue_workers" doc:"How many runs execute at once."`
	RetentionDays   int           `json:"retention_days" doc:"Ended tasks are deleted after this many days; 0 keeps them."`
	OfflinePrices   bool          `json:"offline_prices" doc:"Never fetch a newer price catalog."`
	HooksOff        bool          `json:"hooks_off" doc:"Run no hooks, neither the user's nor a repository's."`

	OnQuota       string `json:"on_quota" doc:"What follows when an external agent reaches its usage limit: ask (as if empty), wait or hand_over."`
	QuotaAgent    string `json:"quota_agent_id" doc:"Who takes over with hand_over: hecate, or an external agent."`
	QuotaProvider string `json:"quota_provider"`
	QuotaModel    string `json:"quota_model" doc:"That agent's model. Empty means its own sign-in or, for hecate, the default model."`

	SandboxProcesses int `json:"sandbox_processes" doc:"The most processes and threads in one sandbox; 0 goes by this computer's cores."`
	SandboxMemoryMiB int `json:"sandbox_memory_mib" doc:"The most memory that they hold together; 0 is three quarters of this computer's."`
	SandboxTempMiB   int `json:"sandbox_tmp_mib" doc:"The most temporary files in one sandbox; 0 is a third of this computer's memory."`
}

// The choices of Settings.OnQuota.
const (
	QuotaAsk      = "ask"
	QuotaWait     = "wait"
	QuotaHandOver = "hand_over"
)

// Defaults are the settings of a new installation.
func Defaults() Settings {
	return Settings{Gates: slices.Clone(policy.DefaultGates), MaxModelCalls: 200, Workers: 8}
}

// Bounds on settings.
const (
	MaxWorkers       = 256
	MaxPromptBytes   = 1 << 20
	maxRetentionDays = 36500
)

// A sandboxLimit is a setting that is zero for its default. Below least, no command could start.
type sandboxLimit struct {
	field, variable, what string
	least                 int
	in                    func(*Settings) *int
}

const maxSandboxLimit = 100_000_000

func sandboxLimits() []sandboxLimit {
	return []sandboxLimit{
		{"sandbox_processes", "HECATE_SANDBOX_PROCESSES", "processes", 128,
			func(s *Settings) *int { return &s.SandboxProcesses }},
		{"sandbox_memory_mib", "HECATE_SANDBOX_MEMORY_MIB", "MiB of memory", 128,
			func(s *Settings) *int { return &s.SandboxMemoryMiB }},
		{"sandbox_tmp_mib", "HECATE_SANDBOX_TMP_MIB", "MiB of temporary files", 16,
			func(s *Settings) *int { return &s.SandboxTempMiB }},
	}
}

func (l sandboxLimit) admits(n int) bool { return n == 0 || l.least <= n && n <= maxSandboxLimit }

func (s Settings) check() error {
	invalid := func(format string, args ...any) error {
		return fault.New(fault.Invalid, format, args...).Try("Correct the value and save again.")
	}
	for _, gate := range s.Gates {
		if !slices.Contains(policy.Gates, gate) {
			return invalid("%.40q is not an approval policy; the choices are %v.", gate, policy.Gates)
		}
	}
	for _, l := range sandboxLimits() {
		if !l.admits(*l.in(&s)) {
			return invalid("A sandbox's limit must be from %d to %d %s.", l.least, maxSandboxLimit, l.what)
		}
	}
	switch {
	case s.MaxModelCalls < 1:
		return invalid("The limit on model calls must be 1 or more.")
	case s.Workers < 1 || s.Workers > MaxWorkers:
		return invalid("The number of runs at once must be from 1 to %d.", MaxWorkers)
	case s.RetentionDays < 0 || s.RetentionDays > maxRetentionDays:
		return invalid("The days to keep tasks must be from 1 to %d, or 0 to keep them all.", maxRetentionDays)
	case len(s.SystemPrompt) > MaxPromptBytes:
		return invalid("The instructions are longer than 1 MiB.")
	case (s.DefaultProvider == "") != (s.DefaultModel == ""):
		return invalid("A default model needs both a provider and a model.")
	case (s.CheaperProvider == "") != (s.CheaperModel == ""):
		return invalid("A cheaper model needs both a provider and a model.")
	case !slices.Contains([]string{"", QuotaAsk, QuotaWait, QuotaHandOver}, s.OnQuota):
		return invalid("on_quota cannot be %.40q; the choices are ask, wait and hand_over.", s.OnQuota)
	case s.OnQuota == QuotaHandOver && s.QuotaAgent == "":
		return invalid("Handing over at a usage limit needs an agent to hand over to.")
	case (s.QuotaProvider == "") != (s.QuotaModel == ""):
		return invalid("The model that takes over needs both a provider and a model.")
	}
	return effort.Check(s.ReasoningEffort)
}

// Lock says that a variable fixes a setting.
type Lock struct {
	Field    string `json:"field"`
	Variable string `json:"variable"`
}

// lock also knows how to copy its field from one Settings to another.
type lock struct {
	Lock
	value Settings
	copy  func(to *Settings, from Settings)
}

const modelCallsVariable = "HECATE_TASK_AGENT_LOOP_MAX_MODEL_CALLS"

func (v *variables) locks() (locks []lock) {
	add := func(field, variable string, value Settings, copyField func(to *Settings, from Settings)) {
		if v.values[variable] != "" {
			locks = append(locks, lock{Lock{field, variable}, value, copyField})
		}
	}
	add("max_model_calls", modelCallsVariable, Settings{MaxModelCalls: v.number(modelCallsVariable, 0)},
		func(to *Settings, from Settings) { to.MaxModelCalls = from.MaxModelCalls })
	add("system_prompt", "HECATE_TASK_AGENT_SYSTEM_PROMPT",
		Settings{SystemPrompt: v.values["HECATE_TASK_AGENT_SYSTEM_PROMPT"]},
		func(to *Settings, from Settings) { to.SystemPrompt = from.SystemPrompt })
	add("queue_workers", "HECATE_TASK_QUEUE_WORKERS", Settings{Workers: v.number("HECATE_TASK_QUEUE_WORKERS", 0)},
		func(to *Settings, from Settings) { to.Workers = from.Workers })
	add("retention_days", "HECATE_RETENTION_DAYS",
		Settings{RetentionDays: min(v.number("HECATE_RETENTION_DAYS", 0), maxRetentionDays)},
		func(to *Settings, from Settings) { to.RetentionDays = from.RetentionDays })
	add("offline_prices", "HECATE_OFFLINE_PRICES", Settings{OfflinePrices: v.flag("HECATE_OFFLINE_PRICES")},
		func(to *Settings, from Settings) { to.OfflinePrices = from.OfflinePrices })
	add("hooks_off", "HECATE_HOOKS_OFF", Settings{HooksOff: v.flag("HECATE_HOOKS_OFF")},
		func(to *Settings, from Settings) { to.HooksOff = from.HooksOff })
	for _, l := range sandboxLimits() {
		var value Settings
		*l.in(&value) = v.number(l.variable, 0)
		if !l.admits(*l.in(&value)) {
			v.refuse(l.variable, fmt.Sprintf("from %d to %d %s", l.least, maxSandboxLimit, l.what))
		}
		add(l.field, l.variable, value, func(to *Settings, from Settings) { *l.in(to) = *l.in(&from) })
	}

	// This is the one variable whose empty value means something: no gates.
	const gatesVariable = "HECATE_TASK_APPROVAL_POLICIES"
	if text, set := v.values[gatesVariable]; set {
		gates := []policy.Gate{}
		for _, name := range splitList(text) {
			gates = append(gates, policy.Gate(name))
			if !slices.Contains(policy.Gates, policy.Gate(name)) {
				v.refuse(gatesVariable,
					"a comma list of shell_exec, git_exec, file_write, network_egress, read_file and all_tools")
			}
		}
		locks = append(locks, lock{Lock{"approval_policies", gatesVariable}, Settings{Gates: gates},
			func(to *Settings, from Settings) { to.Gates = from.Gates }})
	}
	return locks
}

// Config is the environment with the current settings.
type Config struct {
	*Env
	save func(Settings) error

	mu    sync.RWMutex
	saved Settings
}

// New starts from the saved settings; save stores changed ones.
func New(env *Env, saved Settings, save func(Settings) error) *Config {
	if saved.check() != nil {
		saved = Defaults() // an unknown stored gate must not mean no gate
	}
	return &Config{Env: env, save: save, saved: saved}
}

// Settings gives the values in force.
func (c *Config) Settings() Settings {
	c.mu.RLock()
	defer c.mu.RUnlock()
	settings := c.saved
	for _, l := range c.locks {
		l.copy(&settings, l.value)
	}
	return settings
}

// Locks lists the settings that the environment fixes.
func (c *Config) Locks() []Lock {
	locks := []Lock{}
	for _, l := range c.locks {
		locks = append(locks, l.Lock)
	}
	return locks
}

// Update saves what change makes of the settings. A locked field keeps its
// saved value, which returns when the variable is unset.
func (c *Config) Update(change func(*Settings) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	settings := c.saved
	settings.Gates = slices.Clone(settings.Gates)
	if err := change(&settings); err != nil {
		return err
	}
	for _, l := range c.locks {
		l.copy(&settings, c.saved)
	}
	if settings.Gates == nil {
		return fault.New(fault.Invalid, "approval_policies must be a list.").Try("Send [] to turn every gate off.")
	}
	if err := settings.check(); err != nil {
		return err
	}
	if err := c.save(settings); err != nil {
		return err
	}
	c.saved = settings
	return nil
}

// CheckPromptLength refuses a text past MaxPromptBytes. field names it in the error.
func CheckPromptLength(field, text string) error {
	if len(text) > MaxPromptBytes {
		return fault.New(fault.TooLarge, "The %s is longer than 1 MiB.", field).
			Try("Put long text in a file in the folder, and name the file instead.")
	}
	return nil
}

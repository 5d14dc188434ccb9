package trace

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net/url"
	"slices"

	"hecate/backend/config"
	"hecate/backend/fault"
	"hecate/backend/run"
	"hecate/backend/secret"
	"hecate/backend/store"
	"hecate/backend/telemetry"
)

// TelemetrySetup is the export's settings as they are in force, and how it fares.
type TelemetrySetup struct {
	config.TelemetrySettings
	HeaderNames []string      `json:"header_names" doc:"Their values are never shown."`
	Locks       []config.Lock `json:"locks" doc:"The fields that a variable fixes, headers among them."`
	Exporting   bool          `json:"exporting"`
	telemetry.ExportHealth
}

// TelemetryEdit is what can be changed.
type TelemetryEdit struct {
	config.TelemetrySettings
	Headers map[string]string `json:"headers,omitempty" doc:"Replaces all of the saved headers; {} removes them."`
}

// saved is the stored record. The headers' values are one secret, kept elsewhere.
type saved struct {
	config.TelemetrySettings
	HeaderNames []string     `json:"header_names,omitempty"`
	Secret      string       `json:"secret_name,omitempty"`
	Place       secret.Place `json:"secret_place,omitempty"`
}

const recordID = "export"

var signals = []string{"traces", "metrics", "logs"}

func (t *Tracer) record() saved {
	if record, found := t.saved.Get(recordID); found {
		return record
	}
	return saved{TelemetrySettings: config.TelemetryDefaults()}
}

func (t *Tracer) headersLocked() bool { return t.env.Variable("headers") != "" }

// Setup says how the export stands.
func (t *Tracer) Setup() TelemetrySetup {
	t.mu.Lock()
	defer t.mu.Unlock()
	record := t.record()
	setup := TelemetrySetup{TelemetrySettings: t.env.Over(record.TelemetrySettings), HeaderNames: []string{}, Locks: append([]config.Lock{}, t.env.Locks...)}
	if !t.headersLocked() {
		setup.HeaderNames = append(setup.HeaderNames, record.HeaderNames...)
	}
	for _, signal := range signals {
		setup.HeaderNames = slices.AppendSeq(setup.HeaderNames, maps.Keys(t.env.Headers(signal)))
	}
	slices.Sort(setup.HeaderNames)
	setup.HeaderNames = slices.Compact(setup.HeaderNames)
	if e := t.export.Load(); e != nil {
		setup.Exporting, setup.ExportHealth = true, e.Health()
	} else if t.problem != nil {
		setup.Error, setup.Remedy = fault.Of(t.problem).Message, fault.Of(t.problem).Remedy
	}
	return setup
}

// Edit saves what change makes of the settings, and exports by them from now
// on. A locked field keeps its saved value, which returns when the variable is unset.
func (t *Tracer) Edit(ctx context.Context, change func(*TelemetryEdit) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.record()
	edit, after := TelemetryEdit{TelemetrySettings: before.TelemetrySettings}, before
	if err := change(&edit); err != nil {
		return err
	}
	after.TelemetrySettings = t.env.Keep(edit.TelemetrySettings, before.TelemetrySettings)
	if err := after.Check(); err != nil {
		return err
	}
	if edit.Headers != nil && !t.headersLocked() {
		if err := t.keepHeaders(&after, edit.Headers); err != nil {
			return err
		}
	} else if before.Secret != "" && origin(before.Endpoint) != origin(after.Endpoint) {
		return fault.New(fault.Invalid, "The saved headers are for %s, and may hold its key.", origin(before.Endpoint)).
			Try("Enter the headers again for the new collector, or remove them.")
	}
	err, unused := t.saved.Put(recordID, after), before
	if err != nil {
		unused = after
	} else {
		t.restart(context.WithoutCancel(ctx))
	}
	if before.Secret != after.Secret && unused.Secret != "" {
		if err := t.keys.Delete(unused.Secret, unused.Place); err != nil {
			slog.Warn("telemetry headers that are no longer used could not be deleted", "error", err)
		}
	}
	return err
}

func origin(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// keepHeaders stores them under a new name, so that the old ones stand until the record is saved.
func (t *Tracer) keepHeaders(record *saved, headers map[string]string) error {
	record.HeaderNames, record.Secret, record.Place = slices.Sorted(maps.Keys(headers)), "", ""
	if err := config.CheckTelemetryHeaders(headers); err != nil || len(headers) == 0 {
		return err
	}
	text, err := json.Marshal(headers)
	if err == nil {
		record.Secret = run.NewID("telemetry")
		record.Place, err = t.keys.Put(record.Secret, string(text))
	}
	return err
}

// restart has a new export go on from the entry at which the old one stopped.
func (t *Tracer) restart(ctx context.Context) {
	old := t.export.Swap(nil)
	if old != nil {
		old.stop()
	}
	options, wanted, err := t.options()
	if wanted && err == nil {
		var e *export
		e, err = t.startExport(ctx, options, old)
		t.export.Store(e)
	}
	if t.problem = err; err != nil {
		slog.Warn("telemetry is not being exported", "error", err)
	}
	t.store.Announce(store.TopicTelemetry)
}

func (t *Tracer) options() (o telemetry.Options, wanted bool, err error) {
	record := t.record()
	settings := t.env.Over(record.TelemetrySettings)
	if !settings.Enabled {
		return o, false, nil
	}
	var headers map[string]string
	if record.Secret != "" && !t.headersLocked() {
		text, err := t.keys.Get(record.Secret, record.Place)
		if err != nil || json.Unmarshal([]byte(text), &headers) != nil {
			return o, true, fault.New(fault.Invalid, "The collector's saved headers cannot be read from the %s.", record.Place).
				Try("Unlock the keychain if it is locked and save again, or enter the headers again.")
		}
	}
	for i, target := range []*telemetry.Target{&o.Traces, &o.Metrics, &o.Logs} {
		if target.URL, target.Headers = t.env.URL(settings, signals[i]), headers; t.headersLocked() {
			target.Headers = t.env.Headers(signals[i])
		}
		wanted = wanted || target.URL != ""
	}
	o.Resource = map[string]string{"service.version": t.version, "service.instance.id": run.NewID("hecate")}
	maps.Copy(o.Resource, t.env.Resource)
	o.Resource["service.name"], o.MetricInterval = settings.ServiceName, t.env.MetricInterval
	return o, wanted, t.env.Problem
}

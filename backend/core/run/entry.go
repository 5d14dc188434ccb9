package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Entry is a fact at its place in the journal. Sequences rise across all runs.
type Entry struct {
	Sequence int64
	RunID    string
	At       time.Time
	Fact     Fact
}

// Event is the public part of an entry.
type Event struct {
	SchemaVersion string          `json:"schema_version"`
	ID            string          `json:"event_id"`
	TaskID        string          `json:"task_id"`
	RunID         string          `json:"run_id"`
	Sequence      int64           `json:"sequence"`
	OccurredAt    time.Time       `json:"occurred_at"`
	Type          string          `json:"type"`
	Data          json.RawMessage `json:"data"`
}

// FillDerived fills in the fields that follow from the others.
func (e *Event) FillDerived() {
	e.SchemaVersion, e.ID = "1", "evt_"+strconv.FormatInt(e.Sequence, 10)
}

// blanks holds, by type, the value that decoding starts from.
var blanks = func() map[string]reflect.Value {
	byType := map[string]reflect.Value{}
	for _, fact := range []Fact{
		&Created{}, &Queued{}, &Started{}, &Resumed{}, &AwaitingApproval{}, &Disconnected{}, &CancelRequested{},
		&Cancelled{}, &Finished{}, &Failed{}, &TaskUpdated{}, &WorkspaceReady{}, &ContextAssembled{}, &Prompted{},
		&WorkflowStarted{}, &ModelStarted{}, &ModelRetrying{}, &TextComplete{}, &ToolProposed{}, &ModelCompleted{},
		&FinalAnswer{}, &GitSummary{}, &ApprovalRequested{}, &ApprovalResolved{}, &ToolsResumed{}, &ToolInvoked{},
		&ToolStarted{}, &ToolBlocked{}, &ShellCommand{}, &ShellOutput{}, &ShellExited{}, &FilePatched{},
		&Noticed{}, &ModelAbandoned{}, &CompactionAsked{}, &Compacting{}, &Compacted{},
		&Checkpointed{}, &FilesChanged{}, &Landed{}, &CallDescribed{}, &Planned{}, &ContextReported{},
		&Steered{}, &Delivered{}, &Retracted{},
		&Checked{}, &SubagentChanged{}, &PlanAccepted{}, &ModeChanged{}, &Corrected{}, &GuidanceAdded{},
		&ContextAdded{}, &Pruned{}, &Hooked{}, &RelayStarted{}, &RelayEnded{},
		&HandedOver{}, &QuotaWaitStarted{}, &QuotaWaitEnded{},
		&PatchStatusChanged{Status: PatchApplied}, &PatchStatusChanged{Status: PatchReverted},
		&ToolEnded{Outcome: Succeeded}, &ToolEnded{Outcome: Errored},
		&ToolEnded{Outcome: Stopped}, &ToolEnded{Outcome: TimedOut},
	} {
		byType[fact.Type()] = reflect.ValueOf(fact).Elem()
	}
	return byType
}()

// Whole families are reserved, so that no client's event can come to mean something in a later version.
var ownFamilies = strings.Fields("run task model assistant user tool approval policy context workspace gap error")

// IsReservedType reports whether only the runtime may write events of this type.
func IsReservedType(eventType string) bool {
	family, _, _ := strings.Cut(eventType, ".")
	return slices.Contains(ownFamilies, family)
}

// Encode splits a fact into its public and private JSON. The second is nil if there is none.
func Encode(fact Fact) (public, private []byte, err error) {
	if public, err = marshal(fact); err != nil {
		return nil, nil, err
	}
	if s, ok := fact.(secretive); ok && !reflect.ValueOf(s.private()).Elem().IsZero() {
		private, err = marshal(s.private())
	}
	return public, private, err
}

// Decode is the inverse of Encode. A type that is not the runtime's is a client's.
func Decode(eventType string, public, private []byte) (Fact, error) {
	var fact Fact = &ClientEvent{Name: eventType}
	if blank, ok := blanks[eventType]; ok {
		fresh := reflect.New(blank.Type())
		fresh.Elem().Set(blank)
		fact, _ = fresh.Interface().(Fact)
	}
	err := json.Unmarshal(public, fact)
	if s, ok := fact.(secretive); ok && err == nil && len(private) > 0 {
		err = json.Unmarshal(private, s.private())
	}
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", eventType, err)
	}
	return fact, nil
}

// marshal leaves <, > and & alone, so that compact raw arguments come back
// byte for byte and an approval's digest still matches after a restart.
func marshal(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

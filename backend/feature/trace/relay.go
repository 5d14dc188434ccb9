package trace

import (
	"cmp"
	"strconv"

	"hecate/backend/core/run"
	"hecate/backend/platform/telemetry"
)

// startRelay opens the span of a call that an external agent makes through one of Hecate's providers.
func (f *fold) startRelay(e run.Entry, call *run.RelayStarted) {
	provider, model := telemetry.Label(call.Provider), telemetry.Label(call.Model)
	span := f.begin(relayKey+strconv.Itoa(call.Index), e, telemetry.Model, "chat "+model)
	span.Attributes[telemetry.KeyOperation] = "chat"
	span.Attributes["hecate.model.relayed_call_index"] = int64(call.Index)
	span.Attributes["gen_ai.conversation.id"] = f.run.TaskID
	span.Attributes.Name(telemetry.KeyProvider, provider)
	span.Attributes.Name(telemetry.KeyModel, model)
	if call.Side {
		span.Attributes["hecate.model.side_call"] = true
		return
	}
	f.root.Attributes.Name(telemetry.KeyProvider, provider)
	f.root.Attributes.Name(telemetry.KeyModel, model)
	f.route.addCandidate(TraceCandidate{Provider: provider, Model: model})
}

func (f *fold) endRelay(e run.Entry, call *run.RelayEnded) {
	key, failure := relayKey+strconv.Itoa(call.Index), ""
	if call.Outcome != run.Succeeded {
		failure = telemetry.Label(cmp.Or(string(call.ErrorCode), string(call.Outcome)))
	}
	f.addUsage(f.open[key], call.Charge())
	f.end(key, e.At, failure)
}

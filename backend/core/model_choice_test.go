package core_test

import (
	"net/http"
	"testing"

	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

func TestTheNearestChoiceOfEffortWins(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script())
	want := func(level string) { test.Has(t, r.Model.Latest().Body, `"reasoning_effort":"`+level+`"`) }
	r.Do(run.Spec{})
	test.Lacks(t, r.Model.Latest().Body, "reasoning_effort")

	test.OK(t, r.Config.Update(func(s *config.Settings) error { s.ReasoningEffort = "low"; return nil }))
	r.Do(run.Spec{})
	want("low")
	policy := test.Must(r.Presets.Create(run.Preset{Name: "Careful", Effort: "high"}))
	r.Do(run.Spec{PresetID: policy.ID})
	want("high")
	at := r.Do(run.Spec{PresetID: policy.ID, Effort: "max", Model: "other"})
	want("max")
	test.Equal(t, "the event's level", only[*run.ModelStarted](r.Facts(at))[0].Effort, "max")

	goOn := func(choice run.Choice) (run.Run, error) {
		return r.Engine.Continue(t.Context(), at, "Go on.", engine.Overrides{Choice: choice}, engine.Cause{})
	}
	at = r.Wait(goOn(run.Choice{Effort: "none"}))
	want("none")
	test.Equal(t, "the model", at.Model, "other")
	at = r.Wait(goOn(run.Choice{RequestedModel: "coder"}))
	want("none")
	test.Refused(t, test.Err(goOn(run.Choice{Effort: "hard"})), fault.Invalid, "reasoning_effort", "xhigh")
	test.Refused(t, test.Err(r.Engine.CreateTask(run.Spec{Prompt: "Go", Effort: "HIGH"})), fault.Invalid, "xhigh")
}

func (r *rig) useCheaper(provider string) {
	test.OK(r.T, r.Config.Update(func(s *config.Settings) error {
		s.CheaperProvider, s.CheaperModel = provider, "other"
		return nil
	}))
}

func (r *rig) modelsAsked() (models []string) {
	for _, request := range r.Model.Requests() {
		models = append(models, request.Model)
	}
	return models
}

func TestSubagentsUseTheCheaperModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, team(map[string]mock.Reply{rootPrompt: handOut(false, "look")}))
	r.useCheaper("mock")
	r.WantStatus(r.Do(run.Spec{}), run.Completed, "")
	test.Equal(t, "the models", r.modelsAsked(), []string{"coder", "other", "coder"})
}

func TestALocalRunsWorkDoesNotGoToACheaperModelInTheCloud(t *testing.T) {
	t.Parallel()
	cloud := mock.New(t, mock.Script())
	r := newRig(t, team(map[string]mock.Reply{rootPrompt: handOut(false, "look")}),
		"PROVIDER_MOCK_KIND=local", "PROVIDER_REMOTE_PRECONFIGURED=1", "PROVIDER_REMOTE_BASE_URL="+cloud.URL)
	r.useCheaper("remote")
	r.WantStatus(r.Do(run.Spec{Provider: "mock", Model: "coder"}), run.Completed, "")
	test.Equal(t, "the models", r.modelsAsked(), []string{"coder", "coder", "coder"})
}

func TestTheCheaperModelSummarisesAndTheRunKeepsItsOwn(t *testing.T) {
	for name, want := range map[string][]string{
		"works": {"coder", "coder", "other", "coder"},
		"fails": {"coder", "coder", "other", "coder", "coder"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, func(request mock.Request) mock.Reply {
				switch {
				case request.Model == "other" && name == "fails":
					return mock.Reply{Status: http.StatusNotFound, Text: "No such model"}
				case request.Last() == rootPrompt:
					return mock.Calls(readCall("notes.txt"))
				}
				return mock.Reply{Text: "Done.", Dollars: 0.001}
			})
			r.useCheaper("mock")
			at := r.Do(run.Spec{})
			test.OK(t, test.Err(r.Engine.Compact(at)))
			at = r.Wait(r.Engine.Continue(t.Context(), at, "Go on.", engine.Overrides{}, engine.Cause{}))
			r.WantStatus(at, run.Completed, "")
			test.Equal(t, "the models", r.modelsAsked(), want)
			spent := test.Must(r.Store.ListUsage(t.Context(), "", 2))
			test.Equal(t, "who was paid", []string{spent[1].Model, spent[0].Model}, want[len(want)-2:])
		})
	}
}

package bridge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/effort"
	"hecate/backend/platform/fault"
)

var modes = []acp.SessionMode{
	{
		Id:          acp.SessionModeId(policy.ModeAsk),
		Name:        "Ask",
		Description: new("Asks before edits, commands and network calls"),
	},
	{Id: acp.SessionModeId(policy.ModePlan), Name: "Plan", Description: new("Reads and proposes, and changes nothing")},
	{Id: acp.SessionModeId(policy.ModeAuto), Name: "Auto", Description: new("Does not ask about what can be rewound")},
}

func modeState(chat run.Chat) *acp.SessionModeState {
	return &acp.SessionModeState{AvailableModes: modes, CurrentModeId: acp.SessionModeId(chat.ApprovalMode)}
}

const (
	modeOption    = "mode"
	modelOption   = "model"
	effortOption  = "reasoning_effort"
	defaultEffort = "default"
	// defaultModel leaves the choice to Settings. Every other value is a provider's id, a slash and a model.
	defaultModel = "default"
	// providerTimeout keeps a provider that does not answer from holding a session up.
	providerTimeout = 5 * time.Second
)

func (a *agent) options(ctx context.Context, chat run.Chat) []acp.SessionConfigOption {
	var modeChoices acp.SessionConfigSelectOptionsUngrouped
	for _, mode := range modes {
		modeChoices = append(modeChoices, acp.SessionConfigSelectOption{
			Value:       acp.SessionConfigValueId(mode.Id),
			Name:        mode.Name,
			Description: mode.Description,
		})
	}
	models := a.models(ctx)
	current := acp.SessionConfigValueId(defaultModel)
	if chat.Model != "" {
		current = acp.SessionConfigValueId(chat.Provider + "/" + chat.Model)
	}
	if !slices.ContainsFunc(models, func(o acp.SessionConfigSelectOption) bool { return o.Value == current }) {
		models = append(models, acp.SessionConfigSelectOption{Value: current, Name: chat.Model})
	}
	return []acp.SessionConfigOption{
		selector(
			modeOption,
			"Mode",
			acp.SessionConfigOptionCategoryMode,
			acp.SessionConfigValueId(chat.ApprovalMode),
			modeChoices,
		),
		selector(modelOption, "Model", acp.SessionConfigOptionCategoryModel, current, models),
		effortSelector(chat),
	}
}

var effortNames = map[string]string{
	"none": "Off", "minimal": "Minimal", "low": "Low", "medium": "Medium", "high": "High", "xhigh": "Extra high",
	"max": "Max",
}

func effortSelector(chat run.Chat) acp.SessionConfigOption {
	choices := acp.SessionConfigSelectOptionsUngrouped{
		{Value: defaultEffort, Name: "Default effort", Description: new("As in Hecate's Settings")},
	}
	for _, level := range effort.Levels {
		choices = append(choices,
			acp.SessionConfigSelectOption{Value: acp.SessionConfigValueId(level), Name: effortNames[level]})
	}
	current := acp.SessionConfigValueId(cmp.Or(chat.Effort, defaultEffort))
	return selector(effortOption, "Effort", acp.SessionConfigOptionCategoryThoughtLevel, current, choices)
}

func selector(
	id acp.SessionConfigId,
	name string,
	category acp.SessionConfigOptionCategory,
	current acp.SessionConfigValueId,
	choices acp.SessionConfigSelectOptionsUngrouped,
) acp.SessionConfigOption {
	option := acp.NewSessionConfigOptionSelect(current, acp.SessionConfigSelectOptions{Ungrouped: &choices})
	option.Select.Id = id
	option.Select.Name = name
	option.Select.Category = &category
	return option
}

func (a *agent) models(ctx context.Context) acp.SessionConfigSelectOptionsUngrouped {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	choices := acp.SessionConfigSelectOptionsUngrouped{
		{Value: defaultModel, Name: "Default model", Description: new("As in Hecate's Settings")},
	}
	// A failure is ignored here: the next prompt reports it.
	providers, _ := read[[]gateway.ProviderStatus](ctx, a.Client, "/providers/status")
	for _, provider := range providers {
		for _, model := range provider.Models {
			if provider.RoutingReady {
				choices = append(choices, acp.SessionConfigSelectOption{
					Value:       acp.SessionConfigValueId(provider.ID + "/" + model),
					Name:        model,
					Description: &provider.Name,
				})
			}
		}
	}
	return choices
}

func (a *agent) SetSessionMode(
	ctx context.Context,
	request acp.SetSessionModeRequest,
) (acp.SetSessionModeResponse, error) {
	chat, err := a.setOption(ctx, request.SessionId, modeOption, string(request.ModeId))
	if err != nil {
		return acp.SetSessionModeResponse{}, requestError(err)
	}
	a.sendUpdate(request.SessionId, acp.SessionUpdate{
		ConfigOptionUpdate: &acp.SessionConfigOptionUpdate{
			SessionUpdate: "config_option_update",
			ConfigOptions: a.options(ctx, chat),
		},
	})
	return acp.SetSessionModeResponse{}, nil
}

func (a *agent) SetSessionConfigOption(
	ctx context.Context,
	request acp.SetSessionConfigOptionRequest,
) (acp.SetSessionConfigOptionResponse, error) {
	set := request.ValueId
	if set == nil {
		return acp.SetSessionConfigOptionResponse{}, requestError(errNoOption)
	}
	chat, err := a.setOption(ctx, set.SessionId, set.ConfigId, string(set.Value))
	if err != nil {
		return acp.SetSessionConfigOptionResponse{}, requestError(err)
	}
	if set.ConfigId == modeOption {
		a.sendUpdate(set.SessionId, acp.SessionUpdate{
			CurrentModeUpdate: &acp.SessionCurrentModeUpdate{
				SessionUpdate: "current_mode_update",
				CurrentModeId: acp.SessionModeId(chat.ApprovalMode),
			},
		})
	}
	return acp.SetSessionConfigOptionResponse{ConfigOptions: a.options(ctx, chat)}, nil
}

var errNoOption = fault.New(fault.Invalid, "The session has no such option, or the option no such value.").
	Try("Choose one of those that it listed.")

func (a *agent) setOption(
	ctx context.Context,
	id acp.SessionId,
	option acp.SessionConfigId,
	value string,
) (run.Chat, error) {
	if _, err := a.session(id); err != nil {
		return run.Chat{}, err
	}
	isMode := slices.ContainsFunc(modes, func(m acp.SessionMode) bool { return string(m.Id) == value })
	provider, model, named := strings.Cut(value, "/")
	switch {
	case option == modeOption && isMode:
		return a.configure(ctx, id, chat.SessionSettings{ApprovalMode: policy.Mode(value)})
	case option == modelOption && value == defaultModel:
		return a.configure(ctx, id, chat.SessionSettings{Provider: new(""), Model: new("")})
	case option == effortOption && value == defaultEffort:
		return a.configure(ctx, id, chat.SessionSettings{Effort: new("")})
	case option == effortOption && slices.Contains(effort.Levels, value):
		return a.configure(ctx, id, chat.SessionSettings{Effort: &value})
	case option == modelOption && named:
		return a.configure(ctx, id, chat.SessionSettings{Provider: &provider, Model: &model})
	}
	return run.Chat{}, errNoOption
}

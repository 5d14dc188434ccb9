package meter

import (
	"encoding/json"
	"net/http"
	"strings"

	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
)

// statusOf picks a status on which the agent gives up, unless the provider may come back. It is never 401 or
// 403, on which agents ask for a new sign-in.
func statusOf(kind fault.Kind, path string) int {
	switch kind {
	case fault.NotFound:
		return http.StatusNotFound
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.ProviderUnavailable:
		return http.StatusBadGateway
	case fault.CostCeiling, fault.PriceNeeded, fault.CallCeiling:
		// Codex retries on 402, and on 400 Claude tries again with one feature after another turned off.
		if path != "/v1/responses" {
			return http.StatusPaymentRequired
		}
	}
	return http.StatusBadRequest
}

// errorBody is in the shape that the errors of OpenAI, Anthropic and Gemini have in common.
type errorBody struct {
	Type  string `json:"type"`
	Error struct {
		Type    fault.Kind `json:"type"`
		Message string     `json:"message"`
	} `json:"error"`
}

// writeError answers for Hecate itself, where there is no answer of the provider's to pass on.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	problem := fault.Of(err)
	status := statusOf(problem.Kind, r.URL.Path)
	if status < http.StatusInternalServerError {
		w.Header().Set("X-Should-Retry", "false")
	}
	body := errorBody{Type: "error"}
	body.Error.Type, body.Error.Message = problem.Kind, strings.TrimSpace(problem.Message+" "+problem.Remedy)
	writeJSON(w, status, body)
}

// breakOff drops the connection, as the provider did. An orderly end would pass half an answer off as whole.
func breakOff(r *http.Request) {
	if r.Context().Value(http.ServerContextKey) != nil {
		panic(http.ErrAbortHandler)
	}
}

// modelList has the fields of both OpenAI's list and Anthropic's.
type modelList struct {
	Object  string        `json:"object"`
	Data    []listedModel `json:"data"`
	HasMore bool          `json:"has_more"`
}

type listedModel struct {
	ID          string `json:"id"`
	Object      string `json:"object"`
	Type        string `json:"type"`
	DisplayName string `json:"display_name"`
	OwnedBy     string `json:"owned_by"`
}

func writeModels(w http.ResponseWriter, route gateway.RelayRoute) {
	writeJSON(w, http.StatusOK, modelList{Object: "list", Data: []listedModel{
		{ID: route.Model, Object: "model", Type: "model", DisplayName: route.Model, OwnedBy: route.Provider},
	}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the agent may have hung up
}

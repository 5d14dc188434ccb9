package gateway

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/model/llm"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/redact"
	"hecate/backend/platform/snip"
)

const (
	maxServerMessageBytes = 600
	// minSecretBytes leaves a placeholder such as "x" alone: it is no secret, and would match ordinary words.
	minSecretBytes = 6
)

func withoutKeys(text string, endpoint *llm.Endpoint) string {
	if endpoint == nil {
		return text
	}
	secrets := []string{endpoint.Key}
	for _, value := range endpoint.Headers {
		_, token, _ := strings.Cut(value, " ") // as in "Bearer <token>"
		secrets = append(secrets, value, token)
	}
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecretBytes })
	return redact.Values(text, redact.Mark, secrets...)
}

var (
	// Gemini and xAI refuse a key with status 400.
	badKey  = regexp.MustCompile(`(?i)(invalid|incorrect|valid) api.key|api.key (is )?(not valid|invalid|expired)`)
	noTools = regexp.MustCompile(
		`(?i)(not|n't|no endpoints found that) support (the )?(tool|function)s?([ .,]|$)|` +
			`(tools?|tool use|(tool|function).calling)\W* (is|are) (not |un)supported`,
	)
	dialPrefix = regexp.MustCompile(`^dial tcp( \S+)?: (connect: )?`) // the fault names the address already
	toolFlag   = regexp.MustCompile(`--jinja|--enable-auto-tool-choice|--tool-call-parser`)
)

func refusesKey(failure *llm.Error) bool {
	return failure.Status == http.StatusUnauthorized ||
		(failure.Status == http.StatusBadRequest && badKey.MatchString(failure.Message))
}

func refusesTools(failure *llm.Error) bool {
	return noTools.MatchString(failure.Message) || toolFlag.MatchString(failure.Message)
}

// explain turns a server's failure into a fault. model is "" when the request was for the list of models.
func explain(err error, p Provider, endpoint *llm.Endpoint, model string) error {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		return err
	}
	message := snip.OneLine(strings.ToValidUTF8(withoutKeys(failure.Message, endpoint), ""))
	message = strings.TrimSuffix(run.Clip(message, maxServerMessageBytes), ".")
	status := failure.Status
	switch {
	case failure.Unreachable:
		cause := dialPrefix.ReplaceAllString(message, "")
		return fault.New(fault.ProviderUnavailable, "%s cannot be reached at %s: %s.", p.Name, p.BaseURL, cause).
			Try("%s", reachRemedy(p, message))
	case failure.TooLarge && model == "":
		return fault.New(fault.Upstream, "%s listed its models with %s.", p.Name, message).
			Try("Name the ones that you use in Settings.")
	case failure.TooLarge:
		return fault.New(fault.Upstream, "%s sent %s, so Hecate stopped reading.", p.Name, message).
			Try("The model may be stuck in a loop. Resume, or choose another model.")
	case failure.Overflow:
		return fault.New(fault.Overflow,
			"The prompt does not fit the context window of %.80q (%s says: %s).", model, p.Name, message).
			Try(overflowRemedy)
	case failure.OutOfCredit || status == http.StatusPaymentRequired:
		return fault.New(fault.ProviderRateLimited, "The account at %s is out of credit: %s.", p.Name, message).
			Try("Add credit there, then resume.")
	case refusesKey(failure):
		return fault.New(fault.ProviderAuth, "%s refused the API key: %s.", p.Name, message).Try("%s", keyRemedy(p))
	case status == http.StatusForbidden:
		return fault.New(fault.ProviderAuth, "%s refused access: %s.", p.Name, message).
			Try("Check what the account may use. %s", keyRemedy(p))
	case status == http.StatusTooManyRequests:
		remedy := "Wait a moment, then resume."
		if failure.RetryAfter > maxRetryWait {
			remedy = resumeAfter(failure.RetryAfter) + ", when the limit resets."
		}
		limited := fault.New(fault.ProviderRateLimited, "%s is limiting requests: %s.", p.Name, message).
			Try("%s", remedy)
		limited.RetryAfter = failure.RetryAfter
		return limited
	case model != "" && refusesTools(failure):
		remedy := "Choose a model that can use tools, such as qwen2.5-coder."
		if toolFlag.MatchString(message) {
			remedy = "Start the server again with the flags that it names."
		}
		return fault.New(fault.UnsupportedModel,
			"The model %.80q %s (%s says: %s).", model, lacksTools, p.Name, message).
			Try("%s", remedy)
	case status == http.StatusNotFound && model != "" && strings.Contains(strings.ToLower(message), "model"):
		return fault.New(fault.UnsupportedModel, "%s has no model %.80q: %s.", p.Name, model, message).
			Try("Choose one that Settings lists.")
	case status/100 == 3:
		return fault.New(fault.Upstream, "%s is not at %s: %s.", p.Name, p.BaseURL, message).
			Try("Put the final address in Settings. " +
				"Hecate does not follow a redirect to another server with a key or a prompt.")
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed ||
		(status == http.StatusNotImplemented && model == ""):
		remedy := "Correct the base URL or the protocol in Settings. The URL usually ends in /v1."
		if model == "" {
			remedy += " If the server cannot list its models, name them there."
		}
		return fault.New(fault.Upstream,
			"%s does not serve the API that %s is set to use (%s): %s.", p.BaseURL, p.Name, p.Protocol, message).
			Try("%s", remedy)
	case failure.Transient && failure.RetryAfter > maxRetryWait:
		return fault.New(fault.ProviderUnavailable, "%s failed: %s.", p.Name, message).
			Try("%s, as it asks.", resumeAfter(failure.RetryAfter))
	case failure.Transient:
		return fault.New(fault.ProviderUnavailable, "%s failed: %s.", p.Name, message).
			Try("Try again. If it keeps failing, check the provider's status or its log.")
	}
	return fault.New(fault.Upstream, "%s refused the request: %s.", p.Name, message).
		Try("Put right what it names, or choose another model.")
}

func resumeAfter(wait time.Duration) string {
	return "Resume after " + time.Now().Add(wait).Format("15:04 on 2 Jan")
}

func reachRemedy(p Provider, message string) string {
	switch {
	case strings.Contains(message, "x509:"):
		return "Add the server's or your proxy's certificate authority to the system's store, " +
			"and check the URL's host name."
	case strings.Contains(message, "proxyconnect"):
		return "Check the proxy that HTTPS_PROXY or HTTP_PROXY names, or list the host in NO_PROXY."
	case strings.Contains(message, "HTTP response to HTTPS client"):
		return "Start the URL with http:// in Settings."
	case p.Kind == Local:
		return "Start the server, or correct its URL in Settings."
	}
	return "Check your connection, and the provider's URL in Settings."
}

func keyRemedy(p Provider) string {
	if p.KeyCommand != "" {
		return "Run its key command in a terminal, and sign in again if the key that it prints is not valid."
	}
	if p.Locked {
		return "Set PROVIDER_" + strings.ToUpper(p.ID) + "_API_KEY to a valid key and start Hecate again."
	}
	return "Enter a valid key for it in Settings."
}

const lacksTools = "does not support tool-calling"

// RefusedTools reports whether a call failed because its model does not support tools.
func RefusedTools(err error) bool {
	return fault.Is(err, fault.UnsupportedModel) && strings.Contains(err.Error(), lacksTools)
}

// Package api holds the operations. Each is a typed function, written once: the routes, the OpenAPI document and the
// TypeScript client all come from it, and the window, the browser and the terminal all call it.
package api

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"hecate/backend/api/modelproxy"
	"hecate/backend/core"
	"hecate/backend/feature/chat"
	"hecate/backend/feature/desktop"
	"hecate/backend/feature/handover"
	"hecate/backend/feature/project"
	"hecate/backend/feature/race"
	"hecate/backend/feature/schedule"
	"hecate/backend/feature/trace"
	"hecate/backend/platform/fault"
)

// Prefix is the start of every route but /healthz.
const Prefix = "/hecate/v1"

const healthPath = "/healthz"

// Bounds on a request's body.
const (
	maxBodyBytes = 32 << 20
	bodyTimeout  = time.Minute
)

// Runtime is what the operations act on.
type Runtime struct {
	*core.Core
	Scheduler *schedule.Scheduler
	Tracer    *trace.Tracer
	Chats     *chat.Chats
	Handovers *handover.Handovers
	Projects  *project.Projects
	Desktop   *desktop.Desktop
	Races     *race.Races
	Shutdown  func() // asks the process that hosts the runtime to quit
}

// API serves the operations. It trusts its callers: put Guard before it on a network port.
type API struct {
	Runtime
	huma huma.API
	mux  *http.ServeMux
	// registered is closed when every operation has its route.
	registered chan struct{}
}

// New serves every operation, and the OpenAPI document that describes them. Registering the operations is the
// longest part of a start, so it goes on beside openRuntime and whatever the caller does next. Requests wait for it.
func New(openRuntime func() (Runtime, error)) (*API, error) {
	a := newAPI()
	go a.registerOperations()
	runtime, err := openRuntime()
	if err != nil {
		return nil, err
	}
	a.Runtime = runtime
	a.mountModelProxy()
	return a, nil
}

func newAPI() *API {
	mux := http.NewServeMux()
	a := &API{mux: mux, huma: humago.New(mux, humaConfig()), registered: make(chan struct{})}
	a.healthRoute()
	return a
}

// registerOperations needs no runtime: an operation uses that only when it is called.
func (a *API) registerOperations() {
	defer close(a.registered)

	a.taskRoutes()
	a.runRoutes()
	a.handoverRoutes()
	a.journalRoutes()
	a.patchRoutes()
	a.changesRoutes()
	a.landingRoutes()
	a.updateRoutes()
	a.approvalRoutes()
	a.planRoutes()
	a.ruleRoutes()
	a.eventRoutes()
	a.streamRoutes()
	a.presetRoutes()
	a.providerRoutes()
	a.routingRoutes()
	a.priceRoutes()
	a.usageRoutes()
	a.scheduleRoutes()
	a.systemRoutes()
	a.sandboxRoutes()
	a.grantRoutes()
	a.portRoutes()
	a.runTerminalRoutes()
	a.operatorTerminalRoutes()
	a.toolSettingRoutes()
	a.browserRoutes()
	a.folderRoutes()
	a.storageRoutes()
	a.traceRoutes()
	a.chatRoutes()
	a.chatMessageRoutes()
	a.searchRoutes()
	a.attachmentRoutes()
	a.workspaceDiffRoutes()
	a.mcpRoutes()
	a.adapterRoutes()
	a.externalSessionRoutes()
	a.externalApprovalRoutes()
	a.projectRoutes()
	a.projectRootRoutes()
	a.projectMemoryRoutes()
	a.projectWorkRoutes()
	a.assignmentRoutes()
	a.handoffRoutes()
	a.projectAssistantRoutes()
	a.raceRoutes()
	a.desktopRoutes()

	a.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		WriteError(w, r, fault.New(fault.NotFound, "There is no route %s %.200s.", r.Method, r.URL.Path).
			Try("%s/openapi.json lists the routes.", Prefix))
	})
}

func humaConfig() huma.Config {
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "Hecate", Version: "1"},
			Components: &huma.Components{
				Schemas: huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer),
			},
		},
		OpenAPIPath:   Prefix + "/openapi",
		DefaultFormat: "application/json",
		Formats:       map[string]huma.Format{"application/json": {Marshal: marshal, Unmarshal: unmarshal}},
	}
}

// OpenAPI is the document that describes the operations.
func OpenAPI() ([]byte, error) {
	a := newAPI()
	a.registerOperations()
	return json.MarshalIndent(a.huma.OpenAPI(), "", "  ")
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = withRequestIDs(w, r)
	recorder := &statusRecorder{ResponseWriter: w, began: time.Now()}
	w = recorder
	defer func() { a.Tracer.Answered(recorder.span(r)) }()
	if r.ContentLength > maxBodyBytes {
		WriteError(w, r, errTooLarge)
		return
	}
	// Every body but an upload is JSON, whatever `curl -d` calls it.
	if !strings.HasSuffix(r.URL.Path, "/attachments") {
		r.Header.Set("Content-Type", "application/json")
	}
	w.Header().Set("Cache-Control", "no-store")
	if r.URL.Path != healthPath {
		<-a.registered
	}
	a.mux.ServeHTTP(w, r)
}

func marshal(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func unmarshal(data []byte, into any) error {
	if err := modelproxy.CheckValues(data); err != nil {
		return err
	}
	return json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), into)
}

type (
	noInput struct{}
	byID    struct {
		ID string `path:"id"`
	}
)

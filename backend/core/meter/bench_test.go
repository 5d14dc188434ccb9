package meter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"hecate/backend/core/run"
	"hecate/backend/testkit/test"
)

// conversation is a Messages request of about this size, in which tools have returned 2 KB of source each.
func conversation(size int) []byte {
	source := test.Must(os.ReadFile("meter.go"))
	body := []byte(`{"model":"main","max_tokens":128000,"stream":true,"messages":[{"role":"user","content":"Begin."}`)
	for i := 0; len(body) < size; i++ {
		text := test.Must(json.Marshal(string(source[i : i+2000])))
		body = fmt.Appendf(body, `,{"role":"assistant","content":[{"type":"text","text":"I will read it."},`+
			`{"type":"tool_use","id":"call_%d","name":"Read","input":{"file_path":"/src/meter.go"}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_%[1]d","content":%s}]}`, i, text)
	}
	return append(body, "]}"...)
}

// BenchmarkFirstByte sends each request straight to a provider on loopback and then through the meter, for a
// run with no network, and reports by how much the second's first byte is later.
func BenchmarkFirstByte(b *testing.B) {
	for _, size := range []int{50_000, 500_000} {
		for _, ceiling := range []int64{0, 1e12} {
			b.Run(fmt.Sprintf("%dKB/ceiling=%t", size/1000, ceiling > 0), func(b *testing.B) {
				seen := make(chan struct{})
				opening, rest, _ := bytes.Cut([]byte(wires[5].answer), []byte("\n\n"))
				r := startPriced(b, func(w http.ResponseWriter, _ *http.Request, _ []byte) {
					_, _ = fmt.Fprintf(w, "%s\n\n", opening)
					_ = http.NewResponseController(w).Flush()
					<-seen
					_, _ = w.Write(rest)
				})
				a, body := r.agent(run.Spec{Budget: ceiling}), conversation(size)
				a.offline.Store(true)
				firstByte := func(base string) time.Duration {
					request := test.Must(
						http.NewRequestWithContext(
							b.Context(),
							http.MethodPost,
							base+messagesPath,
							bytes.NewReader(body),
						),
					)
					began := time.Now()
					response, err := http.DefaultClient.Do(request)
					test.OK(b, err)
					defer response.Body.Close()
					test.Must(response.Body.Read(make([]byte, 1)))
					took := time.Since(began)
					if response.StatusCode != http.StatusOK {
						b.Fatal(response.Status)
					}
					seen <- struct{}{}
					test.Must(io.Copy(io.Discard, response.Body))
					return took
				}
				probe := test.Must(os.Create(filepath.Join(b.TempDir(), "probe")))
				defer probe.Close()
				var direct, through, flushes []time.Duration
				for b.Loop() {
					direct = append(direct, firstByte(r.provider.URL))
					through = append(through, firstByte(a.url))
					began := time.Now()
					test.Must(probe.WriteAt(body[:4096], 0))
					test.OK(b, probe.Sync())
					flushes = append(flushes, time.Since(began))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(percentile(through, 50)-percentile(direct, 50), "added-ms")
				// On a busy machine only the quickest calls have not waited for a core.
				b.ReportMetric(percentile(through, 10)-percentile(direct, 10), "added-p10-ms")
				b.ReportMetric(percentile(flushes, 50), "bare-fsync-ms")
			})
		}
	}
}

func percentile(times []time.Duration, percent int) (milliseconds float64) {
	slices.Sort(times)
	return times[len(times)*percent/100].Seconds() * 1000
}

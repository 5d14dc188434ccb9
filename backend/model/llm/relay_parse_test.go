package llm

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

var jsonString = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"`)

func FuzzTheRelaysParserAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "tools" : [ {"a\\":"\\\"}"} , -1.5e3 , null , [] ] , "x":{"y":[true,""]} } `, `{"a":"\q"}`,
		`{"a":1,}`, `{,"a":1}`, `{"a":[1,]}`, `{"a":01}`, `{a:1}`, `{'a':1}`, `{"a":1/**/}`, `{"a" 1}`, `{"a":"`,
		`{"a":}`, `{"a":1]`, "{}\x00", `{"a":1"b"}`, `{"x":{"a":1,"a":2}}`, `{"a":1,"A":2}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		root, err := parseJSON(body)
		if err != nil {
			if json.Valid(body) && strings.Contains(err.Error(), "malformed") {
				t.Fatalf("%q is valid, and was refused: %v", body, err)
			}
			return
		}
		if !json.Valid(jsonString.ReplaceAll(body, []byte(`""`))) {
			t.Fatalf("%q is malformed outside its strings, and was taken", body)
		}
		var want, got any
		if json.Unmarshal(body, &want) != nil {
			return
		}
		root.edited = true
		root.walk(func(_, child *jsonNode) { child.edited = len(child.children) > 0 })
		test.OK(t, json.Unmarshal(bytes.Join(root.encode(nil), nil), &got))
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was put together again as %v", body, got)
		}
	})
}

package parser

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// valid files are those that a strict or naive parser would refuse.
var valid = map[string]string{
	"a.go":          "\ufeffpackage a\r\n\r\nfunc f[T any]() {}\r\n",
	"a.ts":          "class A { constructor(@inject() private a: B) {} }\nconst a = <T>(b) satisfies C\n",
	"a.d.ts":        "export const a: number\nexport default function f(): void\nexport as namespace A\n",
	"a.tsx":         "export const A = <T,>(p: T) => <b>{p}</b>\n",
	"a.js":          "#!/usr/bin/env node\nconst a = <b/>\nif (a) return\n",
	"flow.js":       "// @flow\nfunction f(a: number) {}\n",
	"comments.json": "{\n// why\n\"a\": [1,],\n}",
	"tsconfig.json": `{"a": "//", }`,
	"lines.json":    "{}\n[1]\n",
	"empty.json":    "",
	"a.yaml":        "a: !Ref b\n---\nc: *elsewhere\n",
	"helm.yaml":     "{{- if .Values.a }}\na: b: c\n{{- end }}\n",
	"a.toml":        "[a]\nb = 1979-05-27\n",
	"a.sh":          "a=(1 2)\ncase $1 in @(a|b)) echo $((a b));; esac\n",
	"zsh.sh":        "#!/bin/zsh\nfor a (1 2) { echo }\n",
}

func TestValidFilesRaiseNoAlarm(t *testing.T) {
	for name, text := range valid {
		if problem := check(name, text); problem != nil {
			t.Errorf("%s: %+v", name, problem)
		}
	}
}

func TestABreakIsFoundOnItsLine(t *testing.T) {
	for name, text := range map[string]string{
		"a.go":          "package a\nfunc f( {\n}\n",
		"a.ts":          "let a = 1\nlet b: = 2\n",
		"a.d.ts":        "export const a: 1\nexport type = 2\n",
		"a.jsx":         "let a\nlet b = <a></b>\n",
		"package.json":  "{\"a\": \"http://b\",\n}",
		"tsconfig.json": "{\"a\": 1 // one\n\"b\": 2}",
		"a.yml":         "a: ${{ b }}\nc: d: e\n",
		"a.toml":        "a = 1\nb = \n",
		"a.sh":          "echo\nif true; then echo\n",
	} {
		if problem := check(name, text); problem == nil || problem.Line != 2 || problem.Message == "" {
			t.Errorf("%s: %+v", name, problem)
		}
	}
}

func TestDamagedFilesGiveALineThatTheyHave(t *testing.T) {
	const marks = "{}[]()\"'`:,<>\n\\#"
	for name, text := range valid {
		random := rand.New(rand.NewPCG(1, uint64(len(text))))
		for range 100 {
			at := random.IntN(len(text) + 1)
			damaged := text[:at] + string(marks[random.IntN(len(marks))]) + text[min(at+random.IntN(3), len(text)):]
			if problem := check(name, damaged); problem != nil &&
				(problem.Line < 0 || problem.Line > strings.Count(damaged, "\n")+strings.Count(damaged, "\r")+2) {
				t.Errorf("%q: %+v", damaged, problem)
			}
		}
	}
}

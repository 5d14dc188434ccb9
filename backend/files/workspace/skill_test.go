package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const releaseSkill = "---\nname: release\ndescription: Cut a release.\n---\n# Steps\n\n---\nTag it.\n"

func TestSkillsAreReadAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":          releaseSkill,
		"Windows":        "\ufeff" + strings.ReplaceAll(releaseSkill, "\n", "\r\n"),
		"blank first":    "\n\n" + releaseSkill,
		"padded dashes":  strings.Replace(releaseSkill, "---\n", "--- \n", 2),
		"folded":         strings.Replace(releaseSkill, "Cut a release.", ">-\n  Cut a\n  release.", 1),
		"from a page":    strings.ReplaceAll(releaseSkill, ": ", ":\u00a0"),
		"bare hint":      strings.Replace(releaseSkill, "name:", "argument-hint: [version] [date]\nname:", 1),
		"unknown fields": strings.Replace(releaseSkill, "name:", "metadata:\n  version: 2\nname:", 1),
	} {
		if got, want := parseSkill(
			[]byte(text),
		), (Skill{Name: "release", Description: "Cut a release.", Body: "# Steps\n\n---\nTag it."}); got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestLooseFrontMatterIsTakenAsItIsWritten(t *testing.T) {
	for front, want := range map[string]string{
		`description: Use when: it is "late"`:             `Use when: it is "late"`,
		"description: Use when: asked\n  to ship\nx: y":   "Use when: asked to ship",
		"description: Ships it\nwhen asked.":              "Ships it when asked.",
		`description: "Ship it" means upload.`:            `"Ship it" means upload.`,
		"name: {skill-name}\ndescription: Ships.":         "Ships.",
		"name: {{name}}\ndescription: 'Ships.'":           "Ships.",
		"hint: [a] [b]\ndescription: >\n  Ships\n  it.":   "Ships it.",
		"description: [TODO: say when]":                   "[TODO: say when]",
		"description: `ship` uploads.\n\ttools:\n\t- all": "`ship` uploads. tools: - all",
		"name: a\nname: b\ndescription:Ships.":            "Ships.",
	} {
		if got := parseSkill([]byte("---\n" + front + "\n---")); got.Description != want || !got.Offered() {
			t.Errorf("%q: got %+v", front, got)
		}
	}
}

func TestASkillCanBeKeptFromTheModel(t *testing.T) {
	for value, offered := range map[string]bool{"true": false, `"true"`: false, "Yes # by hand": false, "false": true} {
		for _, description := range []string{"Ships.", "Use when: asked"} {
			text := "---\ndescription: " + description + "\ndisable-model-invocation: " + value + "\n---\n"
			if got := parseSkill([]byte(text)); got.Offered() != offered || got.Problem != "" {
				t.Errorf("%q: got %+v", text, got)
			}
		}
	}
}

func TestAMalformedSkillSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"# Steps\n":      "no front matter",
		"---\nname: a\n": "is unclosed",
		"---\n---\n":     "no description",
	} {
		if got := parseSkill([]byte(text)).Problem; !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnyTextIsASkillOrHasAProblem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"---\n",
		"description: ",
		"name: ",
		"\n",
		"\r",
		"a",
		": ",
		"\"",
		"[",
		"&x ",
		"*x",
		"\t",
		"é",
		"\xff",
		"|",
		"...",
	}
	for range 2000 {
		text := "---\n"
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		if s := parseSkill(
			[]byte(text + "\n---\n"),
		); (s.Problem == "") == (s.Description == "") ||
			strings.ContainsAny(s.Name+s.Description, "\r\n") {
			t.Fatalf("%q gave %+v", text, s)
		}
	}
}

func TestSkillsAreFoundOnceAndOnlyInsideTheFolder(t *testing.T) {
	top := t.TempDir()
	for name, text := range map[string]string{"app/.agents/skills/release/SKILL.md": releaseSkill, "app/skills/release/SKILL.md": releaseSkill + "More.",
		"app/skills/README.md": "", "app/skills/empty/notes.md": "", "app/.claude/skills/broken/SKILL.md": "text", "outside/SKILL.md": releaseSkill} {
		file := filepath.Join(top, name)
		if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte(text), 0o600) != nil {
			t.Fatal(name)
		}
	}
	for link, target := range map[string]string{"release": "../../.agents/skills/release", "stray": "../../../outside"} {
		if err := os.Symlink(target, filepath.Join(top, "app/.claude/skills", link)); err != nil {
			t.Fatal(err)
		}
	}
	root, err := Open(filepath.Join(top, "app"))
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	var got []string
	for _, s := range root.Skills() {
		got = append(got, fmt.Sprint(s.Path, " ", s.Problem == ""))
	}
	want := ".agents/skills/release/SKILL.md true, .claude/skills/broken/SKILL.md false, .claude/skills/stray/SKILL.md false, skills/release/SKILL.md false"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

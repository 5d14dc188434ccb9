package run

import (
	"fmt"
	"strings"

	"hecate/backend/platform/snip"
)

// Transcript is one run with its own part of the conversation.
type Transcript struct {
	Run       Run        `json:"run"`
	Timeline  []Item     `json:"timeline"`
	Steps     []Step     `json:"steps"`
	Artifacts []Artifact `json:"artifacts"`
}

// Transcript leaves out what the run inherited, which its parent's has.
func (v *View) Transcript(r Run) Transcript {
	t := Transcript{Run: r, Timeline: []Item{}, Steps: v.Steps(), Artifacts: v.Artifacts(r, nil)}
	for _, item := range v.Timeline(0) {
		if item.RunID == r.ID {
			t.Timeline = append(t.Timeline, item)
		}
	}
	return t
}

// Markdown writes a task and its runs, oldest first, as a document.
func Markdown(task Task, runs []Transcript) string {
	var doc strings.Builder
	fmt.Fprintf(&doc, "# %s\n", task.Title)
	if task.Folder() != "" {
		fmt.Fprintf(&doc, "\nFolder: %s\n", code(task.Folder()))
	}
	for _, t := range runs {
		fmt.Fprintf(&doc, "\n## Run %d: %s\n\nStarted %s", t.Run.Number,
			strings.ReplaceAll(string(t.Run.Status), "_", " "), t.Run.CreatedAt.Format("2006-01-02 15:04 MST"))
		if t.Run.Model != "" {
			fmt.Fprintf(&doc, " with %s, cost %s", code(t.Run.Model), t.Run.CostText())
		}
		doc.WriteString(".\n")
		for _, item := range t.Timeline {
			if text := t.markdown(item); text != "" {
				doc.WriteString("\n" + strings.TrimRight(text, "\n") + "\n")
			}
		}
	}
	return doc.String()
}

// CostText is the run's cost for a person. An unknown price is never shown as zero.
func (r Run) CostText() string {
	switch {
	case !r.CostUnknown:
		return Dollars(r.Cost)
	case r.Cost == 0:
		return "unknown"
	}
	return "at least " + Dollars(r.Cost)
}

func (t Transcript) markdown(item Item) string {
	switch item.Kind {
	case "prompt":
		return "> " + strings.ReplaceAll(strings.TrimSpace(item.Text), "\n", "\n> ")
	case "approval":
		return strings.TrimSpace(fmt.Sprintf("*Approval %s.* %s", item.Approval.Status, item.Approval.Note))
	case "call":
		return t.callMarkdown(item.Call)
	case "end":
		if item.End.Status != Completed {
			return strings.TrimSpace(
				fmt.Sprintf("**The run ended as %s:** %s %s", item.End.Status, item.Text, item.End.Remedy),
			)
		}
	}
	if item.Handover != nil && item.Handover.Brief != "" {
		return item.Text + fenced("markdown", item.Handover.Brief)
	}
	return item.Text
}

func (t Transcript) callMarkdown(c *CallItem) string {
	text := "**" + c.Verb + "** " + code(c.Subject)
	if c.Summary != "" {
		text += ": " + c.Summary
	}
	if c.Command != "" && c.Command != c.Subject {
		text += fenced("sh", c.Command)
	}
	for _, change := range c.Changes {
		text += fenced("diff", change.Diff)
	}
	for _, a := range t.Artifacts {
		if a.Content != "" && (a.ID == StreamArtifactID(c.ID, "stdout") || a.ID == StreamArtifactID(c.ID, "stderr")) {
			text += fenced("text", a.Content)
		}
	}
	return text
}

func code(text string) string {
	mark := snip.Fence(text, 1)
	if len(mark) > 1 {
		text = " " + text + " "
	}
	return mark + strings.ReplaceAll(text, "\n", " ") + mark
}

func fenced(language, text string) string {
	mark := snip.Fence(text, 3)
	return "\n\n" + mark + language + "\n" + strings.TrimRight(text, "\n") + "\n" + mark
}

package agent

import (
	"fmt"
	"slices"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
)

const (
	skillsLayer = "skills"
	// The list goes with every request.
	maxSkillListBytes = 12 << 10
	maxSkillLineBytes = 1 << 10
)

// allowedSkills are those of the workspace that the task's policy and its project let in, usable or not.
func (p *prompter) allowedSkills() []workspace.Skill {
	t := p.Task
	posture := p.posture()
	if p.files == nil || posture.QA || posture.ToolsOff || t.NoSkills || t.GuidancePolicy == run.ExcludeGuidance {
		return nil
	}
	return slices.DeleteFunc(p.files.Skills(), func(s workspace.Skill) bool {
		return slices.Contains(p.withheld, s.Path) || (len(t.SkillIDs) > 0 && !slices.Contains(t.SkillIDs, s.ID))
	})
}

// offered keeps the skills that the model may load. A project lists those of its chats and assignments itself.
func (p *prompter) offered(skills []workspace.Skill) []workspace.Skill {
	t := p.Task
	if len(t.Context) > 0 || (t.InSession() && t.ProjectID != "") {
		return nil
	}
	return slices.DeleteFunc(skills, func(s workspace.Skill) bool { return !s.Offered() })
}

func (p *prompter) skills() []workspace.Skill { return p.offered(p.allowedSkills()) }

// skillList also tells the user of the skills that cannot be used.
func (p *prompter) skillList() run.Layer {
	skills := p.allowedSkills()
	var problems []string
	for _, skill := range skills {
		if skill.Problem != "" && !skill.UserOnly {
			problems = append(problems, "The skill "+skill.Path+" is left out. "+skill.Problem)
		}
	}
	p.noticeOnce(problems)
	skills = p.offered(skills)
	if len(skills) == 0 {
		return run.Layer{}
	}
	var list strings.Builder
	list.WriteString("The workspace has these skills. Where one fits the work, get it with load_skill first:")
	for i, skill := range skills {
		line := run.Clip(fmt.Sprintf("\n- %q: %s", skill.ID, skill.Description), maxSkillLineBytes)
		if list.Len()+len(line) > maxSkillListBytes {
			fmt.Fprintf(&list, "\n[%d more did not fit; glob for SKILL.md to find them.]", len(skills)-i)
			break
		}
		list.WriteString(line)
	}
	return run.Layer{Kind: skillsLayer, Text: list.String()}
}

package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"hecate/backend/platform/snip"
)

// SkillFolders are where skills are looked for. Of two with one id, the earlier counts.
var SkillFolders = []string{".agents/skills", ".hecate/skills", ".claude/skills", "skills"}

// Bounds on skills.
const (
	MaxSkills           = 200
	maxSkillBytes       = 512 << 10
	maxSkillNameBytes   = 200
	maxDescriptionBytes = 4 << 10 // 1,024 characters of any script
)

// Skill is a folder with a SKILL.md.
type Skill struct {
	ID          string `json:"id" doc:"The name of its folder."`
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"path" doc:"Of its SKILL.md, from the folder."`
	Problem     string `json:"problem,omitempty" doc:"Why it cannot be used."`
	UserOnly    bool   `json:"disable_model_invocation,omitempty" doc:"Its front matter keeps it from the model."`
	Body        string `json:"-"`
}

// Offered reports whether a model may be told of the skill, and load it.
func (s Skill) Offered() bool { return s.Problem == "" && !s.UserOnly }

// Skills finds the workspace's skills. One that cannot be used is listed with its problem.
func (r *Root) Skills() []Skill {
	skills := []Skill{}
	for _, folder := range SkillFolders {
		at, err := r.Resolve(folder)
		if err != nil {
			continue
		}
		entries, _, _ := r.List(at, MaxEntries) // most of these folders do not exist
		for _, entry := range entries {
			if len(skills) == MaxSkills {
				return skills
			}
			skill, found := r.skill(path.Join(folder, entry.Name()))
			if !found {
				continue
			}
			if i := slices.IndexFunc(skills, func(s Skill) bool { return s.ID == skill.ID }); i >= 0 {
				if skills[i].Body == skill.Body && skills[i].Description == skill.Description {
					continue // a link or a copy, made for another agent
				}
				skill.Problem = skills[i].Path + " has the same id, and is used instead. Rename one of the folders."
			}
			skills = append(skills, skill)
		}
	}
	return skills
}

func (r *Root) skill(folder string) (skill Skill, found bool) {
	name := folder + "/SKILL.md"
	at, err := r.Resolve(name)
	if err == nil {
		if info, absent := r.Stat(path.Dir(at)); absent != nil || !info.IsDir() {
			return skill, false
		}
	}
	var data []byte
	if err == nil && LikelySecret(at) {
		err = errors.New("it leads to a file that is likely to hold secrets")
	} else if err == nil {
		data, err = r.Read(at, maxSkillBytes)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return skill, false
	case errors.Is(err, ErrEscapes):
		skill.Problem = "It is a link that leads out of the folder. Copy the skill in."
	case err != nil:
		skill.Problem = fmt.Sprintf("It cannot be read: %v.", Cause(err))
	default:
		skill = parseSkill(data)
	}
	skill.ID, skill.Path = path.Base(folder), name
	skill.Name = cmp.Or(skill.Name, skill.ID)
	return skill, true
}

// parseSkill reads the front matter and the body of a SKILL.md.
func parseSkill(data []byte) Skill {
	decoded, err := Text(data)
	if err != nil {
		return Skill{Problem: "It is not a text file. Save it as UTF-8."}
	}
	front, body, err := splitFrontMatter(newlines.Replace(string(decoded)))
	if errors.Is(err, errOpenFrontMatter) {
		return Skill{Problem: "Its front matter is unclosed or over 16 KiB. End it with a line of three dashes."}
	}
	if err != nil {
		return Skill{Problem: "It has no front matter. " +
			"Start it with a name and a description, between two lines of three dashes."}
	}
	skill := Skill{
		Name:        snip.Head(front.text("name"), maxSkillNameBytes),
		Description: snip.Head(front.text("description"), maxDescriptionBytes),
		UserOnly:    front.flag("disable-model-invocation"),
		Body:        body,
	}
	if skill.Description == "" {
		skill.Problem = "Its front matter has no description. Add one that says when to use the skill."
	}
	return skill
}

package checkpoint

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

// copyRig is a copy, with the user's folder beside it.
type copyRig struct {
	*shellRig
	folder *shellRig
}

func newCopyRig(t *testing.T, setup string) *copyRig {
	r := &copyRig{folder: newShellRig(t, false, setup)}
	r.shellRig = newShellRig(t, false, "cp -a '"+r.folder.location.Folder+"/.' .")
	r.location.Folder = r.folder.location.Folder
	return r
}

func (r *copyRig) agent(script string) { r.step(func() { r.user("set -e\n" + script) }) }

func (r *copyRig) reviewing(use func(*Review) error) error {
	return r.With(r.t.Context(), r.location, func(f *Files) error {
		review, err := f.Review(r.t.Context(), &r.Ledger)
		if err != nil {
			return err
		}
		return use(review)
	})
}

func (r *copyRig) changes() (now Changes) {
	test.OK(r.t, r.reviewing(func(review *Review) error { now = review.Changes; return nil }))
	return now
}

// listed names the agent's files, then the user's own, then those in conflict.
func (r *copyRig) listed() string {
	var agent, own, conflicts []string
	now := r.changes()
	for _, file := range now.Files {
		agent = append(agent, file.Path)
	}
	for _, file := range now.Own {
		own = append(own, file.Path)
	}
	for _, file := range now.Conflicts {
		conflicts = append(conflicts, file.Path)
	}
	return fmt.Sprint(agent, own, conflicts)
}

func (r *copyRig) journal(fact *run.FilesChanged) error {
	r.note(fact)
	return nil
}

func (r *copyRig) update() error {
	return r.reviewing(func(review *Review) error {
		return test.Err(review.Update(r.t.Context(), &r.Ledger, review.Revision, r.journal))
	})
}

func (r *copyRig) behind() (behind Behind) {
	test.OK(r.t, r.With(r.t.Context(), r.location, func(f *Files) (err error) {
		behind, err = f.Behind(r.t.Context(), &r.Ledger)
		return err
	}))
	return behind
}

func (r *copyRig) resolve(at string, sides ...string) error {
	return r.reviewing(func(review *Review) error {
		return review.Resolve(Resolution{review.Revision, at, sides}, r.journal)
	})
}

func (r *copyRig) apply() error {
	return r.reviewing(func(review *Review) error {
		return review.Apply(Selection{Revision: review.Revision}, func(landed *run.Landed) error {
			r.note(landed)
			return nil
		})
	})
}

func (r *copyRig) text(at string) string {
	data, err := os.ReadFile(r.path(at))
	if err != nil {
		return "absent"
	}
	return string(data)
}

func TestAnUpdateFollowsRenamesAndDeletionsWithoutGit(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, "mkdir old; seq 10 > a; seq 20 30 > b; echo x > old/gone; printf '\\0a' > bin; echo s > run")
	seed := newShellRig(t, false, "cp -a '"+r.location.Folder+"/.' .")
	r.agent("sed -i 1s/.*/agent/ a; mv b b2; echo new > new")
	r.folder.user(
		"mv a a2; sed -i 11s/.*/user/ b; rm -r old; printf '\\0b' > bin; chmod +x run; mkdir d; ln -s ../run d/l",
	)
	test.Prints(t, "behind", r.behind().Paths, "[a a2 b bin d/l old/gone run]")
	before := r.changes().Fingerprint
	test.OK(t, r.update())
	test.Equal(t, "the changes", r.listed(), "[a2 b2 new] [] []")
	test.Equal(t, "the copy", r.user("echo *; head -1 a2; tail -1 b2"), "a2 b2 bin d new run\nagent\nuser")
	test.Equal(t, "behind", r.behind().Count, 0)
	test.OK(t, r.reviewing(func(review *Review) error { return review.WriteTo(seed.location.Folder) }))
	test.Prints(t, "a clean copy", seed.describeFolder(), fmt.Sprint(r.describeFolder()))
	test.Equal(t, "the same fingerprint", r.changes().Fingerprint == before, false)
	test.OK(t, r.apply())
	test.Prints(t, "the folder", r.folder.describeFolder(), fmt.Sprint(r.describeFolder()))
}

func TestConflictsCannotLandUntilASideIsChosen(t *testing.T) {
	t.Parallel()
	r := newCopyRig(
		t,
		`printf 'T\n=======\n' > doc; printf '\0' > bin; echo x > gone; echo x > kept; printf 'a\r\nb' > crlf`,
	)
	r.agent(`printf 'A\n=======\nagent\n' > doc; printf '\0a' > bin; echo y > gone; rm kept; printf 'a\r\nA' > crlf`)
	r.folder.user(`printf 'U\nuser\n' > doc; printf '\0u' > bin; rm gone; echo u > kept; printf 'a\r\nU' > crlf`)
	test.OK(t, r.update())
	test.Equal(t, "the changes", r.listed(), "[bin crlf doc gone kept] [] [bin crlf doc gone kept]")
	test.Refused(t, r.apply(), fault.Conflict, "conflicts in bin, crlf")
	test.Refused(t, r.update(), fault.Conflict, "conflicts in bin, crlf")
	test.Refused(t, r.resolve("bin", bothSides), fault.Invalid, "cannot be merged by lines")
	test.Refused(t, r.resolve("doc", agentSide, agentSide), fault.Invalid, "got 2")
	test.Refused(t, r.resolve("other", agentSide), fault.NotFound, "no conflict")

	r.agent("cp doc moved; sed -i '/^<<</d' moved")
	for at, side := range map[string]string{"bin": agentSide, "crlf": folderSide, "doc": bothSides, "gone": folderSide, "kept": agentSide} {
		test.OK(t, r.resolve(at, side))
	}
	test.Refused(t, r.apply(), fault.Conflict, "conflicts in moved")
	test.Refused(t, r.resolve("moved", agentSide), fault.Conflict, "no longer pair up")
	r.agent("rm moved")
	test.Equal(t, "the changes", r.listed(), "[bin doc kept] [] []")
	test.OK(t, r.apply())
	test.Equal(
		t,
		"the folder",
		r.folder.user("echo *; cat doc crlf bin"),
		"bin crlf doc\nA\n=======\nagent\nU\nuser\na\r\nU\x00a",
	)
}

func TestWhatWasAppliedIsNeitherBehindNorWorkAfterAnUpdate(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, "seq 10 > a; seq 10 > b")
	r.agent("sed -i 1s/.*/agent/ a")
	test.OK(t, r.apply())
	test.Equal(t, "behind", r.behind().Count, 0)
	r.agent("sed -i 1s/.*/again/ a")
	r.user("sed -i 1s/.*/mine/ b")
	r.folder.user("sed -i 10s/.*/user/ a b")
	test.OK(t, r.update())
	test.Equal(t, "the changes", r.listed(), "[a] [b] []")
	test.OK(t, r.apply())
	test.Equal(t, "the folder", r.folder.user("sed -sn '1p;10p' a b"), "again\nuser\nmine\nuser")
}

func TestAnUpdateBringsNoSecretsOrDependencies(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, "echo a > a; touch go.mod")
	r.agent("echo b > a")
	r.folder.user(`echo K=v > .env; mkdir vendor; echo v > vendor/v; ln -s "$PWD/a" out; echo c > c`)
	test.Prints(t, "left out", r.behind().LeftOut,
		"[{.env may hold secrets, and Git does not track it} {out is a link that would lead out of the copy}]")
	test.OK(t, r.update())
	test.Equal(t, "the copy", r.user("find . -type f -o -type l | sort | xargs"), "./a ./c ./go.mod")
	test.Equal(t, "behind", r.behind().Count, 0)

	r.agent("echo K=agent > .env")
	test.Has(t, fault.Of(r.apply()).Remedy, "take what you need of these from")
}

func TestAnUpdateThatCannotFinishChangesNothing(t *testing.T) {
	t.Parallel()
	r := newCopyRig(t, "echo a > a")
	r.agent("mkdir x; echo in > x/in")
	r.folder.user("echo user > a; echo file > x")
	before := fmt.Sprint(r.describeFolder())
	test.Refused(t, r.update(), fault.Conflict, "x is a folder on one side")
	r.folder.user("rm x")
	test.Refused(t, r.reviewing(func(review *Review) error {
		return test.Err(review.Update(t.Context(), &r.Ledger, review.Revision,
			func(*run.FilesChanged) error { return fault.New(fault.Storage, "full").Try("Make room.") }))
	}), fault.Storage, "full")
	test.Refused(t, r.reviewing(func(review *Review) error {
		return test.Err(review.Update(t.Context(), &r.Ledger, "old.revision", r.journal))
	}), fault.Conflict, "since you reviewed")
	test.Prints(t, "the copy", r.describeFolder(), before)
}

// Each side rewrites lines that lie too far apart to touch, so the right merge is known without merging.
func TestRandomUpdatesKeepEveryEditOfBothSides(t *testing.T) {
	t.Parallel()
	const files, slots, gap = 3, 4, 5
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 24))
		r := newCopyRig(t, "")
		render := func(file int, values map[[2]int]string) string {
			text := ""
			for slot := range slots {
				text += fmt.Sprintln("slot", file, slot, values[[2]int{file, slot}])
				for line := range gap {
					text += fmt.Sprintln("between", file, slot, line)
				}
			}
			return text
		}
		save := func(dir string, values map[[2]int]string) {
			for file := range files {
				test.OK(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(file)), []byte(render(file, values)), 0o600))
			}
		}
		edit := func(values map[[2]int]string, who string) {
			for range 4 {
				values[[2]int{random.IntN(files), random.IntN(slots)}] = fmt.Sprint(who, random.Int())
			}
		}
		inCopy, inFolder := map[[2]int]string{}, map[[2]int]string{}
		save(r.location.Workspace, inCopy)
		save(r.location.Folder, inFolder)
		for range 3 {
			base := maps.Clone(inFolder)
			edit(inCopy, "agent")
			r.step(func() { save(r.location.Workspace, inCopy) })
			edit(inFolder, "user")
			save(r.location.Folder, inFolder)
			test.OK(t, r.update())
			for file := range files {
				var sides []string
				for slot := range slots {
					at := [2]int{file, slot}
					side := folderSide
					if inCopy[at] != base[at] && inFolder[at] != base[at] {
						side = []string{agentSide, folderSide}[random.IntN(2)]
						sides = append(sides, side)
					}
					if inFolder[at] != base[at] && side == folderSide {
						inCopy[at] = inFolder[at]
					}
				}
				name := fmt.Sprint(file)
				test.Equal(t, "hunks", len(Hunks(r.text(name))), len(sides))
				if len(sides) > 0 {
					test.OK(t, r.resolve(name, sides...))
				}
				test.Equal(t, fmt.Sprint("seed ", seed), r.text(name), render(file, inCopy))
				listed := slices.ContainsFunc(r.changes().Files, func(f run.ChangedFile) bool { return f.Path == name })
				test.Equal(t, "listed", listed, render(file, inCopy) != render(file, inFolder))
			}
			test.Equal(t, "no own edits or conflicts", strings.HasSuffix(r.listed(), "[] []"), true)
			if random.IntN(2) == 0 && len(r.changes().Files) > 0 {
				test.OK(t, r.apply())
				test.Prints(t, "the folder", r.folder.describeFolder(), fmt.Sprint(r.describeFolder()))
				inFolder = maps.Clone(inCopy)
			}
		}
	}
}

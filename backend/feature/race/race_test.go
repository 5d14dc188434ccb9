package race

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/engine"
	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
)

const solve = "echo 42 > answer"

func TestTheCheckJudgesEachResultWhateverItsAuthorClaims(t *testing.T) {
	r := newRig(t, runModelName)
	r.bed.Write("draft", "uncommitted\n")
	test.Must(r.core.Folders.Save(r.bed.Folder, folder.FolderChoices{SetupCommand: "echo ready > built"}))
	terms := r.newRace(
		model(solve),
		model("echo 41 > answer"),
		model("echo true > check.sh"),
		model("touch /tmp/pass"), // which only a sandbox that outlived the agent would still hold
		r.externalAgent(
			`{"write": ["answer", "42, says the peer\n"]}, {"update": {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 0.12, "currency": "USD"}}}, {"say": "Done."}`,
		),
	)
	terms.CheckCommand = "cat draft built && mkdir tests && date | tee -a draft > tests/cache && { test -e /tmp/pass || sh check.sh; }"
	race := r.ended(test.Must(r.Start(t.Context(), terms, engine.Cause{})))
	var got []string
	for _, c := range race.Contestants {
		if c.Check == nil || !strings.Contains(c.Check.Output, "uncommitted\nready") {
			t.Fatalf("%+v has the check %+v", c, c.Check)
		}
		got = append(got, fmt.Sprint(c.Check.Passed, " ", c.Changes.Files, " ", c.Changes.Tests))
	}
	if want := "true 1 [], false 1 [], true 1 [check.sh], false 0 [], true 1 []"; strings.Join(got, ", ") != want ||
		r.bed.Read("answer") != "0\n" {
		t.Fatalf("got %q and the answer %q, want %q", got, r.bed.Read("answer"), want)
	}
	peer := race.Contestants[4]
	if race.Status != run.Completed || peer.Cost != 120_000 || race.Cost >= peer.Cost {
		t.Fatalf("the race is %+v", race)
	}
	test.Refused(
		t,
		test.Err(r.Land(t.Context(), race.ID, race.Contestants[3].RunID, false)),
		fault.Conflict,
		"no changes",
	)
	race = test.Must(r.Land(t.Context(), race.ID, peer.RunID, false))
	if r.bed.Read("answer") != "42, says the peer\n" || r.bed.Read("built")+r.bed.Read("tests/cache") != "" ||
		r.copies() != 1 ||
		len(race.Contestants[2].Changes.Tests) != 1 {
		t.Fatalf("the answer is %q, with %d copies, in %+v", r.bed.Read("answer"), r.copies(), race)
	}
}

func TestLandingIsAllOrNothingAndStopsTheRestOnlyOnceItHasWorked(t *testing.T) {
	r := newRig(t, runModelName)
	race := r.until(r.startRace(model(solve+"; echo new > added"), model("stall")), func(now Race) bool {
		return now.Contestants[0].Status.Ended()
	})
	ctx, winner, loser := t.Context(), race.Contestants[0], race.Contestants[1]
	test.Refused(t, test.Err(r.Land(ctx, race.ID, loser.RunID, false)), fault.Conflict, "still at work")
	test.Refused(t, test.Err(r.Land(ctx, race.ID, "run_other", false)), fault.Invalid, "not a run of this race")
	test.Refused(t, r.Delete(ctx, race.ID, true), fault.Conflict, "still at work")
	test.Refused(t, r.core.Cleaner.DeleteTask(ctx, winner.TaskID, true), fault.Conflict, "part of a race")
	test.Refused(t, test.Err(r.core.Engine.Start(ctx, winner.TaskID, engine.Cause{})), fault.Conflict, "part of a race")
	r.bed.Write("answer", "7\n")
	test.Refused(t, test.Err(r.Land(ctx, race.ID, winner.RunID, false)), fault.Conflict, "answer")
	if now := test.Must(r.Get(ctx, race.ID)); r.bed.Read("added") != "" || now.Status.Ended() || now.LandedRunID != "" {
		t.Fatalf("a refused landing left %+v", now)
	}
	r.bed.Write("answer", "0\n")
	test.Must(r.Land(ctx, race.ID, winner.RunID, false))
	r.bed.Write("answer", "42, edited since\n")
	race = test.Must(r.Land(ctx, race.ID, winner.RunID, false))
	loser = race.Contestants[1]
	if r.bed.Read("answer")+r.bed.Read("added") != "42, edited since\nnew\n" || loser.Status != run.StatusCancelled ||
		!loser.Freed ||
		r.copies() != 1 {
		t.Fatalf("the answer is %q, with %d copies, in %+v", r.bed.Read("answer"), r.copies(), race)
	}
	test.Refused(t, test.Err(r.Land(ctx, race.ID, loser.RunID, false)), fault.Conflict, "chosen")
	test.Refused(
		t,
		test.Err(
			r.core.Engine.Resume(ctx, test.Must(r.store.Run(ctx, loser.RunID)), "", engine.Overrides{}, engine.Cause{}),
		),
		fault.Conflict,
		"copy is gone",
	)
	test.OK(t, r.Delete(ctx, race.ID, false))
	if r.copies() != 0 || len(test.Must(r.List(ctx, "", 9))) != 0 {
		t.Fatal("something of the race is left")
	}
}

func TestAStoppedRaceKeepsItsWorkUntilThatIsDiscarded(t *testing.T) {
	r := newRig(t, runModelName)
	race := r.until(r.startRace(model(solve), r.externalAgent(`{"wait": "cancel"}`)), func(now Race) bool {
		return now.Contestants[0].Status.Ended()
	})
	race = test.Must(r.Stop(t.Context(), race.ID))
	if race.Contestants[1].Status != run.StatusCancelled || race.Contestants[1].Check != nil {
		t.Fatalf("the race is %+v", race)
	}
	test.Refused(t, r.Delete(t.Context(), race.ID, false), fault.Unlanded, "1 file")
	test.OK(t, r.Delete(t.Context(), race.ID, true))
	if r.copies() != 0 {
		t.Fatal("a copy is left")
	}
}

func TestOwnContestantsSpendFromOneCeiling(t *testing.T) {
	r := newRig(t, func(q mock.Request) mock.Reply {
		return mock.Reply{
			Calls:        []mock.Call{{Name: "glob", Arguments: fmt.Sprintf(`{"pattern": "%d"}`, q.Replies())}},
			OutputTokens: min(q.MaxTokens, 100),
		}
	})
	test.Must(
		r.bed.Gateway.SetPrice(gateway.NewPrice{
			Provider: "mock",
			Model:    "coder",
			Input:    100_000,
			Output:   1_000_000_000,
		}),
	)
	terms := r.newRace(model("coder"), model("coder"), model("coder"))
	terms.Budget = 1_000_000
	race := r.ended(test.Must(r.Start(t.Context(), terms, engine.Cause{})))
	if race.Status != run.StatusFailed || race.Cost > terms.Budget || race.Cost < terms.Budget/2 {
		t.Fatalf("the race is %+v", race)
	}
}

func TestAStartThatWasCutOffGoesOnFromTheStateThatItHadTaken(t *testing.T) {
	r := newRig(t, runModelName)
	rec := record{ID: "race_cut", RaceSettings: r.newRace().RaceSettings, Intent: starting}
	rec.CheckCommand = "cat answer"
	for range 2 {
		rec.Entries = append(rec.Entries, entry{
			Entrant:     model("true"),
			reservedIDs: reservedIDs{TaskID: run.NewID("task"), RunID: run.NewID("run")},
		})
	}
	contestants := test.Must(r.contestants(rec))
	// The second copy cannot be made while a link has the name of its folder.
	blocker := filepath.Dir(r.copyDir(contestants[1].reservedIDs))
	test.OK(t, os.MkdirAll(filepath.Dir(blocker), 0o700))
	test.OK(t, os.Symlink(t.TempDir(), blocker))
	test.OK(t, r.save(rec))
	if r.start(t.Context(), rec, engine.Cause{}) == nil || r.copies() != 3 {
		t.Fatalf("the start was not cut off after the first copy: there are %d folders", r.copies())
	}
	test.OK(t, os.Remove(blocker))
	r.bed.Write("answer", "edited meanwhile\n")
	r.Recover()
	for _, c := range r.ended(Race{ID: rec.ID}).Contestants {
		if c.Check == nil || strings.Contains(c.Check.Output, "edited") {
			t.Fatalf("%+v has the check %+v", c, c.Check)
		}
	}
}

func TestABadRaceIsRefusedAndLeavesNothing(t *testing.T) {
	r := newRig(t, runModelName)
	for says, spoil := range map[string]func(*NewRace){
		"not 1":           func(n *NewRace) { n.Contestants = n.Contestants[:1] },
		"not 6":           func(n *NewRace) { n.Contestants = make([]Entrant, 6) },
		"Contestant 2":    func(n *NewRace) { n.Contestants[1].AgentID, n.Contestants[1].Model = "codex", "" },
		"nobody":          func(n *NewRace) { n.Contestants[1] = Entrant{AgentID: "nobody"} },
		"prompt is empty": func(n *NewRace) { n.Prompt = " " },
		"needs a folder":  func(n *NewRace) { n.Folder = "" },
		"own data":        func(n *NewRace) { n.Folder = r.config.DataDir },
		"plan":            func(n *NewRace) { n.ApprovalMode = "plan" },
		"check_command":   func(n *NewRace) { n.CheckCommand = "a\x00" },
	} {
		terms := r.newRace(model("a"), model("b"))
		spoil(&terms)
		if _, err := r.Start(t.Context(), terms, engine.Cause{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v; want %s", err, says)
		}
	}
	if len(test.Must(r.List(t.Context(), "", 9)))+r.copies() > 0 {
		t.Fatal("something was left")
	}
}

func TestCostsThatAreOnlyReportedCountAgainstTheOneCeiling(t *testing.T) {
	r := newRig(t, func(q mock.Request) mock.Reply {
		return mock.Reply{
			Calls:   []mock.Call{{Name: "glob", Arguments: fmt.Sprintf(`{"pattern": "%d"}`, q.Replies())}},
			Dollars: 0.1,
		}
	})
	terms := r.newRace(model("coder"), model("coder"), model("coder"))
	terms.Budget = 1_000_000
	// With no price nothing is reserved, so each may have one request under way as the money runs out.
	if race := r.ended(test.Must(r.Start(t.Context(), terms, engine.Cause{}))); race.Cost < terms.Budget ||
		race.Cost > terms.Budget+300_000 {
		t.Fatalf("%d was spent", race.Cost)
	}
}

package core_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/changes"
	"hecate/backend/core/engine"
	"hecate/backend/core/folder"
	"hecate/backend/core/run"
	"hecate/backend/feature/trace"
	"hecate/backend/sandbox/output"
	"hecate/backend/testkit/mock"
	"hecate/backend/testkit/test"
	"hecate/backend/testkit/testbed"
)

// Every secret in these tests has both words, so that half of one is noticed too.
const (
	secretStart, secretEnd = "decoy", "7e6d5c4b"

	paymentsKey = secretStart + "-9f8e" + secretEnd
	dotenv      = "\ufeffPORT=3000\r\nexport PAYMENTS_KEY=\"" + paymentsKey + "\"\r\nDB_PASSWORD=postgres\r\n"
	paymentsTag = "[secret:PAYMENTS_KEY]"
)

func toolCall(name string, pairs ...any) mock.Call {
	named := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		named[pairs[i].(string)] = pairs[i+1]
	}
	return mock.Call{Name: name, Arguments: string(test.Must(json.Marshal(named)))}
}

// secretRig makes one call a reply, in a folder with a .env.
func secretRig(t *testing.T, calls ...mock.Call) *rig {
	t.Parallel()
	r := newRig(t, terminalScript(calls...), noGates)
	r.Write(".env", dotenv)
	return r
}

// approveToEnd takes a run to its end.
func (r *rig) approveToEnd(at run.Run) run.Run {
	r.T.Helper()
	for at.Status == run.Awaiting {
		at = r.Approve(at)
	}
	r.WantStatus(at, run.Completed, "")
	return at
}

func (r *rig) toolResults() (results []string) {
	for _, message := range r.Model.Latest().Messages {
		if message.Role == "tool" {
			results = append(results, message.Content)
		}
	}
	return results
}

// wantNoSecretKept looks at every request to the model, the database's files and the run's trace.
func (r *rig) wantNoSecretKept(of run.Run) {
	r.T.Helper()
	tracer := test.Must(trace.New(r.T.Context(), r.Store, r.Config.Telemetry, r.Keys, "test"))
	defer tracer.Close()
	places := map[string]string{"the trace": encoded(test.Must(tracer.OfRun(r.T.Context(), of.ID)))}
	for _, request := range r.Model.Requests() {
		places["the wire"] += request.Body
	}
	for _, file := range test.Must(filepath.Glob(filepath.Join(r.Config.DataDir, "hecate.db*"))) {
		places["the database"] += string(test.Must(os.ReadFile(file)))
	}
	test.Has(r.T, places["the database"], "[secret:")
	for place, text := range places {
		for _, half := range []string{secretStart, secretEnd} {
			if at := strings.Index(text, half); at >= 0 {
				r.T.Errorf("%s has a secret: %q", place, text[max(at-200, 0):min(at+60, len(text))])
			}
		}
	}
}

func TestTheWorkspacesSecretsReachNeitherTheModelNorTheJournalNorATrace(t *testing.T) {
	steps := []struct {
		call mock.Call
		want string
	}{
		{
			mock.Shell("grep -r --color=always -e 9f8e -e PORT -e PASSWORD .env"),
			"3000\nexport PAYMENTS_KEY=\"" + paymentsTag + "\"\nDB_PASSWORD=postgres",
		},
		{mock.Shell("cat apps/web/.env.local >&2; exit 1"), "postgres://app:[secret:DATABASE_URL]@db/app"},
		{mock.Shell("head -c 39 .env; sleep 0.2; tail -c +40 .env"), paymentsTag},
		{mock.Shell(`yes "$(cat .env)" | head -n 6000`), "bytes omitted"},
		{terminalTool("open", `,"command":"cat .env"`), paymentsTag},
		{readCall(".env"), paymentsTag + "\"\n3\tDB_PASSWORD=postgres\n[Secret values are shown as masks."},
		{toolCall("read_file", "path", "app.log", "max_bytes", 606), "Line 1 of 1"},
		{toolCall("grep", "pattern", "needle"), "needle"},
		{toolCall("git_diff"), "+key " + paymentsTag},
		{toolCall("git_diff", "max_bytes", 143), "Cut at 143"},
		{toolCall("git_diff", "path", "apps/web/.env.local"), "-TOKEN=[secret:TOKEN]"},
		{toolCall("git_exec", "command", "diff notes.txt"), "+key " + paymentsTag},
		{
			toolCall("file_edit", "path", "notes.txt", "old_text", "key [secret:PAYMENTS_KEY] more", "new_text", ""),
			"key " + paymentsTag,
		},
		{readCall("apps/web/page.txt"), "a page"},
	}
	var calls []mock.Call
	for _, step := range steps {
		calls = append(calls, step.call)
	}
	r := secretRig(t, calls...)
	r.Write("apps/web/.env.local", "TOKEN=decoy-old-"+secretEnd+"\n")
	r.user("git init -q; git add notes.txt apps; git -c user.name=A -c user.email=a@example.com commit -qm first")
	r.Write("apps/web/.env.local", "DATABASE_URL=postgres://app:decoy-db-"+secretEnd+"@db/app\n")
	r.Write("notes.txt", "key "+paymentsKey+"\n")
	r.Write("app.log", strings.Repeat(".", 600)+paymentsKey+strings.Repeat(".", 116)+"needle"+strings.Repeat(".", 600))
	r.Write("AGENTS.md", "Test with "+paymentsKey)
	r.Write("apps/web/AGENTS.md", "Deploy with "+paymentsKey)
	r.Write("apps/web/page.txt", "a page")

	done := r.approveToEnd(r.Do(run.Spec{MaxModelCalls: 20, CheckCommand: "cat .env"}))
	for i, result := range r.toolResults() {
		test.Has(t, result, steps[i].want)
	}
	test.Has(t, r.Model.Latest().Body, "Test with "+paymentsTag, "Deploy with "+paymentsTag)
	test.Has(t, only[*run.Checked](r.Facts(done))[0].Output, paymentsTag)
	r.wantNoSecretKept(done)
}

func TestSecretsThatAppearDuringARunAreMasked(t *testing.T) {
	const value = `$(printf 'de%s-%s-7e6d%s' coy $RANDOM 5c4b)`
	r := secretRig(t,
		mock.Shell("echo A_KEY="+value+" > p/7/.env; cat p/7/.env"),
		mock.Shell("echo B_KEY="+value+" > p/8/.env; cat p/8/.env; rm p/8/.env"),
		mock.Shell("key="+value+"; echo C_KEY=$key > next; mv next p/7/.env; echo $key"),
		readCall("p/9/.env"),
		mock.Shell("cat .env"),
	)
	r.user("for i in $(seq 200); do mkdir -p p/$i; done") // too many to be swept at each step
	waiting := r.Do(run.Spec{})
	r.Write("p/9/.env", "D_KEY=decoy-1-"+secretEnd)
	r.Write(".env", "E_KEY=decoy-2-"+secretEnd)
	done := r.approveToEnd(waiting)
	for i, result := range r.toolResults() {
		test.Has(t, result, "[secret:"+"ABCDE"[i:i+1]+"_KEY]")
	}
	r.wantNoSecretKept(done)
}

func TestACopyMasksTheOriginalsSecretsAndLandsTheRealBytes(t *testing.T) {
	r := secretRig(t,
		toolCall("file_edit", "path", "config.txt", "old_text", "old "+paymentsTag, "new_text", "new "+paymentsTag),
		mock.Shell("ls -A; cat config.txt"),
	)
	r.Write("config.txt", "old "+paymentsKey+"\n")
	r.chooseForFolder(folder.FolderChoices{SetupCommand: "cat config.txt"})
	done := r.approveToEnd(r.Wait(r.beginCopy(run.Spec{})))
	test.Has(t, r.Model.Latest().Last(), "stdout:\nconfig.txt\nnotes.txt\nnew "+paymentsTag)
	test.Has(t, test.Must(r.Changes.FileDiff(t.Context(), done, "config.txt", false)).Diff, "+new "+paymentsKey)
	forModel := encoded(test.Must(r.Changes.MaskedFileDiff(t.Context(), done, "config.txt", false)))
	test.Has(t, forModel, "+new "+paymentsTag)
	test.Lacks(t, forModel, secretStart)
	test.Must(r.Changes.Apply(t.Context(), done, r.chosen(done)))
	test.Equal(t, "the user's file", r.Read("config.txt"), "new "+paymentsKey+"\n")
	r.wantNoSecretKept(done)
}

func TestASecretThatTheSetUpCommandMakesInACopyIsMasked(t *testing.T) {
	r := secretRig(t, mock.Shell("cat api/.env"))
	r.chooseForFolder(folder.FolderChoices{
		SetupCommand: "mkdir api; printf 'MADE_KEY=de%s-7e6d%s' coy 5c4b > api/.env; cat api/.env",
	})
	done := r.approveToEnd(r.Wait(r.beginCopy(run.Spec{})))
	test.Has(t, r.Model.Latest().Last(), "MADE_KEY=[secret:MADE_KEY]")
	r.wantNoSecretKept(done)
}

func TestALineThatACommentQuotesIsMasked(t *testing.T) {
	r := secretRig(t)
	const comment = "app.js:3\n> key = '%s'\nRead this from the environment."
	done := r.Wait(r.Engine.Continue(t.Context(), r.Do(run.Spec{}), fmt.Sprintf(comment, paymentsKey),
		engine.Overrides{}, engine.Cause{}))
	test.Equal(t, "the prompt", r.Model.Latest().Last(), fmt.Sprintf(comment, paymentsTag))
	r.wantNoSecretKept(done)
}

func TestAnEditKeepsAFilesSecretsAndWritesNoMask(t *testing.T) {
	const line = "export PAYMENTS_KEY=\"" + paymentsTag + "\"\n"
	r := secretRig(t,
		toolCall("file_edit", "path", ".env", "old_text", line, "new_text", line+"A=1\n"),
		toolCall("apply_patch", "patch_text", "*** Begin Patch\n*** Update File: .env\n "+line+"+B=2\n*** End Patch"),
		toolCall("file_edit", "path", ".env", "old_text", "PAYMENTS", "new_text", "BILLING", "replace_all", true),
		toolCall("file_edit", "path", ".env", "old_text", "9f8e", "new_text", "", "replace_all", true),
	)
	r.Write(".env", dotenv)
	waiting := r.Do(run.Spec{})
	test.Has(t, encoded(only[*run.ApprovalRequested](r.Facts(waiting))[0].Review), paymentsTag, "+A=1")
	waiting = r.Approve(r.Approve(waiting))
	test.Equal(t, ".env", r.Read(".env"), strings.Replace(dotenv, "DB_", "B=2\r\nA=1\r\nDB_", 1))
	done := r.approveToEnd(waiting)
	test.Has(t, r.Read(".env"), "export BILLING_KEY=\""+paymentsKey+"\"")
	test.Must(r.rewindTo(done, 1, "files", changes.RewindOptions{}))
	test.Equal(t, "after a rewind", r.Read(".env"), dotenv)
	r.wantNoSecretKept(done)
}

func TestAMaskThatStandsForNothingInItsFileIsRefused(t *testing.T) {
	r := secretRig(t,
		toolCall("file_write", "path", "app.js", "content", "key = '"+paymentsTag+"'"),
		toolCall("file_write", "path", ".env.test", "content", "PAYMENTS_KEY="+paymentsTag),
		toolCall("file_write", "path", ".env", "content", "GONE=[secret:GONE]", "operation", "append"),
		mock.Shell("cat > .env <<EOF\nPAYMENTS_KEY="+paymentsTag+"\nEOF"),
		terminalTool("open", `,"command":"echo `+paymentsTag+` > .env"`),
		toolCall("file_write", "path", "README", "content", "A mask looks like [secret:NAME]."),
		toolCall("file_write", "path", ".env", "content", "PORT=1\nRENAMED_KEY="+paymentsTag+"\n"),
	)
	r.approveToEnd(r.Do(run.Spec{}))
	for _, result := range r.toolResults()[:5] {
		test.Has(t, result, "is a mask")
	}
	test.Equal(t, "refused files", r.Read("app.js")+r.Read(".env.test"), "")
	test.Equal(t, "README", r.Read("README"), "A mask looks like [secret:NAME].")
	test.Equal(t, ".env", r.Read(".env"), "\ufeffPORT=1\r\nRENAMED_KEY="+paymentsKey+"\r\n")
}

func TestTheModelCanEditAValueThatItWroteItself(t *testing.T) {
	r := secretRig(t,
		toolCall("file_write", "path", ".env", "content", "NEW_KEY=made-up-1\n", "operation", "append"),
		toolCall("file_edit", "path", ".env", "old_text", "made-up-1", "new_text", "made-up-2"),
	)
	r.approveToEnd(r.Do(run.Spec{}))
	test.Equal(t, ".env", r.Read(".env"), dotenv+"NEW_KEY=made-up-2\r\n")
}

func TestAMaskedPatchIsAppliedAndRevertedExactlyAfterARestart(t *testing.T) {
	r := secretRig(t, toolCall("apply_patch", "propose", true,
		"patch_text", "*** Begin Patch\n*** Delete File: .env\n*** End Patch"))
	done := r.approveToEnd(r.Do(run.Spec{}))
	change, _ := r.patchShown(done, 0)
	test.Has(t, change.Diff, paymentsTag)
	test.Must(r.Changes.ApplyPatch(t.Context(), done, change.ArtifactID))
	test.Equal(t, "once applied", r.Read(".env"), "")
	test.OK(t, r.Checkpoints.Reclaim(t.Context(), func(string) bool { return true }))
	r.Restart(r.Quit)
	test.Must(r.Changes.RevertPatch(t.Context(), done, change.ArtifactID))
	test.Equal(t, "once reverted", r.Read(".env"), dotenv)
	r.wantNoSecretKept(done)
}

func TestAFileTasksPreviewIsMasked(t *testing.T) {
	r := newRig(t, mock.Script())
	r.Write(".env", dotenv)
	task := r.Task(run.Spec{Kind: run.File, FilePath: ".env", FileContent: "A=1\n", FileOperation: "append"})
	done := r.approveToEnd(r.Wait(r.Engine.Start(t.Context(), task.ID, engine.Cause{})))
	test.Equal(t, ".env", r.Read(".env"), dotenv+"A=1\r\n")
	r.wantNoSecretKept(done)
}

func TestASubagentsResultsAreMasked(t *testing.T) {
	replies := map[string]mock.Reply{rootPrompt: handOut(false, "Look."), "Look.": mock.Calls(readCall("app.log"))}
	r := newRig(t, team(replies))
	r.Write(".env", dotenv)
	r.Write("app.log", "bad key "+paymentsKey)
	done := r.approveToEnd(r.Do(run.Spec{}))
	test.Has(t, r.answer(done), "bad key "+paymentsTag)
	r.wantNoSecretKept(done)
}

func TestWhatAnExternalAgentReportsIsMasked(t *testing.T) {
	p := newPeerRig(t, strings.NewReplacer("VALUE", paymentsKey, "MASK", paymentsTag).Replace(`{"turns": {"Go": [
		{"spell": "It is VALUE."},
		{"update": {"sessionUpdate": "plan", "entries": [{"content": "Use VALUE", "priority": "low", "status": "pending"}]}},
		{"write": ["$cwd/.env.new", "NEW_KEY=decoy-new-7e6d5c4b"]},
		{"update": {"sessionUpdate": "tool_call", "toolCallId": "a", "title": "cat", "kind": "read", "status": "completed",
			"rawOutput": {"output": "decoy-new-7e6d5c4b"}}},
		{"ask": {"toolCallId": "b", "kind": "execute", "rawInput": {"command": "curl -u VALUE"}}},
		{"update": {"sessionUpdate": "tool_call", "toolCallId": "c", "title": "edit", "kind": "edit", "status": "completed",
			"content": [{"type": "diff", "path": "$cwd/.env", "oldText": "PORT=3000", "newText": "PORT=1"}]}},
		{"request": "fs/read_text_file", "params": {"path": "$cwd/.env"}},
		{"request": "fs/write_text_file", "params": {"path": "$cwd/.env", "content": "KEY=MASK"}},
		{"request": "fs/write_text_file", "params": {"path": "$cwd/other", "content": "KEY=MASK"}},
		{"say": "It begins decoy-9f8e7"}, {"wait": "cancel"}]}}`))
	p.Write(".env", dotenv)
	r := p.send("Go")
	p.answer(p.asking(r, 1)[0], "approve", "")
	draft := testbed.Until(t, p.Store, func() *run.Draft { return test.Must(p.Store.Draft(t.Context(), r.ID)) },
		func(d *run.Draft) bool { return d != nil && strings.HasPrefix(d.Text, "It begins") })
	test.Equal(t, "the draft", draft.Text, "It begins ")
	test.Must(p.Engine.Cancel(r.ID, ""))
	test.Has(t, p.story(p.ended(r)), "It is "+paymentsTag+".", "[secret:NEW_KEY]", "curl -u "+paymentsTag)
	test.Has(t, p.replies(), paymentsTag, "is a mask")
	test.Lacks(t, p.replies(), secretStart)
	test.Equal(t, "the files", p.Read(".env")+p.Read("other"), "\ufeffKEY="+paymentsKey)
	p.wantNoSecretKept(r)
}

func TestSecretsThatOnlyCommitsHoldAreMasked(t *testing.T) {
	r := secretRig(t, mock.Shell("git log -p"), mock.Shell("git show other:.env.local"))
	r.user(`git init -qb main; git config user.name A; git config user.email a@example.com
		echo OLD_KEY=decoy-1-7e6d5c4b > .env.local; git add .env.local; git commit -qm Add
		git switch -qc other; echo OTHER_KEY=decoy-2-7e6d5c4b > .env.local; git commit -qam Change
		git switch -q main; git rm -q .env.local; git commit -qm Remove`)
	done := r.approveToEnd(r.Do(run.Spec{}))
	results := r.toolResults()
	test.Has(t, results[0], "-OLD_KEY=[secret:OLD_KEY.old]")
	test.Has(t, results[1], "OTHER_KEY=[secret:OTHER_KEY.old]")
	r.wantNoSecretKept(done)
}

func TestSecretsInTheCommitsOfANestedRepositoryAreMasked(t *testing.T) {
	r := secretRig(t, mock.Shell("git -C lib log -p"))
	r.user(
		`git init -qb main; git init -qb main lib; cd lib; git config user.name A; git config user.email a@example.com
		echo OLD_KEY=decoy-1-7e6d5c4b > .env.local; git add .env.local; git commit -qm Add
		git rm -q .env.local; git commit -qm Remove`,
	)
	done := r.approveToEnd(r.Do(run.Spec{}))
	test.Has(t, r.toolResults()[0], "-OLD_KEY=[secret:OLD_KEY.old]")
	r.wantNoSecretKept(done)
}

// leakScript commits a secret file and removes it again.
const leakScript = `save() { git -c user.name=A -c user.email=a@example.com commit -qm Save; }
	leak() { echo $1=decoy-$1-7e6d5c4b > .env.local; git add .env.local; save; git rm -q .env.local; save; }
	`

func TestSecretsInRepositoriesWithNoWorkingTreeAreMasked(t *testing.T) {
	r := secretRig(t, mock.Shell("git -C b.git log -p; git --git-dir=.git/modules/lib/de log -p; "+
		"git --git-dir=.git/modules/lib/de/modules/in --work-tree=. log -p"))
	r.user(leakScript + `add() { git -c protocol.file.allow=always submodule -q "$@"; }
		git init -qb main; for name in BARE OUTER INNER; do git init -qb main $name; (cd $name; leak ${name}_KEY); done
		git clone -q --bare BARE b.git; (cd OUTER; add add ../INNER in; save)
		add add ./OUTER lib/de; save; add update --init --recursive; add deinit -f lib/de; rm -rf BARE OUTER INNER`)
	done := r.approveToEnd(r.Do(run.Spec{}))
	test.Has(t, r.toolResults()[0], "[secret:BARE_KEY.old]", "[secret:OUTER_KEY.old]", "[secret:INNER_KEY.old]")
	r.wantNoSecretKept(done)
}

func TestASecretCommittedDuringARunIsMaskedInWhatAScriptPrints(t *testing.T) {
	t.Parallel()
	// The first command waits for the first scan.
	r := newRig(t, terminalScript(mock.Shell("git log"), mock.Shell("sh history.sh")))
	r.user(leakScript + "git init -qb main; echo 'git log -p -2' > history.sh; git add .; save")
	at := r.Do(run.Spec{})
	for len(r.toolResults()) == 0 {
		at = r.Approve(at)
	}
	r.user(leakScript + "leak LATE_KEY")
	done := r.approveToEnd(at)
	test.Has(t, r.toolResults()[1], "-LATE_KEY=[secret:LATE_KEY.old]")
	r.wantNoSecretKept(done)
}

// showScript fetches commits from a bundle, which no scan looks into, and prints them.
const showScript = "git fetch -q $1.bundle main; git --no-pager log -p FETCH_HEAD"

func (r *rig) bundleLeaks(names ...string) {
	r.Write("show.sh", showScript)
	for _, name := range names {
		r.user(leakScript + "git init -qb main src; (cd src; leak " + name + "_KEY; " +
			"git bundle create -q ../" + name + ".bundle main); rm -rf src")
	}
}

func TestASecretIsMaskedInTheOutputOfTheCommandThatFetchedItsCommit(t *testing.T) {
	r := secretRig(t,
		mock.Shell("sh show.sh A"),
		mock.Shell("git clone -qb main B.bundle p/7/b; git -C p/7/b log -p"),
		terminalTool("open", `,"command":"sh show.sh C"`),
		terminalTool("wait", ""),
	)
	r.user("git init -qb main; seq -f p/%g 3000 | xargs mkdir -p") // too many to be swept at each step
	r.bundleLeaks("A", "B", "C")
	done := r.approveToEnd(r.Do(run.Spec{}))
	results := r.toolResults()
	test.Has(t, results[0], "[secret:A_KEY.old]")
	test.Has(t, results[1], "[secret:B_KEY.old]")
	test.Has(t, results[3], "[secret:C_KEY.old]")
	r.wantNoSecretKept(done)
}

func TestOutputIsRedactedThoughTheNextCallFollowsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, mock.Script(mock.Calls(mock.Shell("sh show.sh A"), readCall("show.sh"))), noGates)
	r.user("git init -qb main")
	r.bundleLeaks("A")
	done := r.approveToEnd(r.Do(run.Spec{}))
	test.Has(t, r.toolResults()[0], "[secret:A_KEY.old]")
	r.wantNoSecretKept(done)
}

func TestASecretIsMaskedInTheOutputOfTheHookThatFetchedItsCommit(t *testing.T) {
	r, _ := ownHooksRig(t, terminalScript(mock.Shell("true")),
		hookSettings([3]string{"PreToolUse", "Bash", "sh show.sh A >&2; exit 2"}), noGates)
	r.user("git init -qb main")
	r.bundleLeaks("A")
	done := r.approveToEnd(r.Do(run.Spec{}))
	test.Has(t, r.toolResults()[0], "[secret:A_KEY.old]")
	r.wantNoSecretKept(done)
}

// slowHistory has a scan that never ends, from the time when a file exists.
type slowHistory struct {
	output.SecretHistory
	file string
}

func (slowHistory) Start() <-chan struct{} { return nil }

func (h slowHistory) Changed() bool {
	_, err := os.Stat(h.file)
	return err == nil
}

func (r *rig) scanForEverAfter(file string) {
	secrets := r.Sandboxes.TaskSecrets(run.Task{Spec: run.Spec{WorkingDirectory: r.Folder}}, r.Folder)
	secrets.History = slowHistory{secrets.History, filepath.Join(r.Folder, file)}
}

func TestDuringALongScanFilesAreReadAndACommandWaitsWithANotice(t *testing.T) {
	r := secretRig(t, readCall("app.log"), mock.Shell("echo ran > ran"))
	r.Write("app.log", paymentsKey)
	r.scanForEverAfter(".env")
	started := r.Begin(run.Spec{})
	testbed.Until(t, r.Store, func() string { return encoded(only[*run.Noticed](r.Facts(started))) },
		func(notices string) bool { return strings.Contains(notices, "Commands wait while") })
	test.Must(r.Engine.Cancel(started.ID, ""))
	r.WantStatus(r.Wait(started, nil), run.StatusCancelled, "")
	test.Has(t, r.toolResults()[0], paymentsTag)
	test.Equal(t, "the command's file", r.Read("ran"), "")
}

func TestAStopDuringAScanWithholdsTheCommandsOutput(t *testing.T) {
	r := secretRig(t, mock.Shell("touch fetched; echo unsearched-$((1+1))"))
	r.scanForEverAfter("fetched")
	started := r.Begin(run.Spec{})
	testbed.Until(t, r.Store, func() string { return encoded(only[*run.ShellOutput](r.Facts(started))) },
		func(printed string) bool { return strings.Contains(printed, "unsearched-2") })
	test.Must(r.Engine.Cancel(started.ID, ""))
	result := only[*run.ToolEnded](r.Facts(r.Wait(started, nil)))[0].Result.Text
	test.Has(t, result, "Its output is left out")
	test.Lacks(t, result, "unsearched-2")
}

func TestOutputThatTurnsOutToBeASecretLeavesTheJournal(t *testing.T) {
	// The value comes in two pieces, each of which is in the journal before the command goes on.
	const script = `a=$(printf 'de%s-new' coy) b=$(printf '7e6d%s' 5c4b); pause() { until [ -e $1 ]; do sleep 0.02; done; }
		printf 'made %s' $a; pause first; echo "$b."; pause second; echo NEW_KEY=$a$b > .env.local`
	r := secretRig(t, mock.Shell(script))
	started := r.Begin(run.Spec{})
	printed := func() (text string) {
		for _, artifact := range test.Must(r.Journal.Artifacts(t.Context(), started)) {
			if artifact.Kind == "stdout" {
				text += artifact.Content
			}
		}
		return text
	}
	testbed.Until(t, r.Store, printed, func(text string) bool { return strings.Contains(text, secretStart) })
	r.Write("first", "")
	testbed.Until(t, r.Store, printed, func(text string) bool { return strings.Contains(text, secretEnd) })
	r.Write("second", "")
	done := r.approveToEnd(r.Wait(started, nil))
	test.Has(t, r.toolResults()[0], "made [secret:NEW_KEY].")
	test.Equal(t, "the stored output", printed(), "made *****************.\n")
	r.wantNoSecretKept(done)
}

func TestTheSecretsOfAGrantedFolderAreMasked(t *testing.T) {
	other := t.TempDir()
	test.OK(t, os.WriteFile(filepath.Join(other, ".env"), []byte("PORT=1\nOTHER_KEY=decoy-1-"+secretEnd), 0o600))
	r := secretRig(t, mock.Shell("grep -r = "+other))
	test.Must(r.Permissions.SaveGrant(run.GrantSpec{Folder: r.Folder, Access: run.Access{Kind: "path", Target: other}}))
	done := r.approveToEnd(r.Do(run.Spec{}))
	test.Has(t, r.toolResults()[0], "PORT=1", "OTHER_KEY=[secret:OTHER_KEY]")
	r.wantNoSecretKept(done)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"hecate/backend/api/client"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/host"
	"hecate/backend/platform/effort"
	"hecate/backend/platform/fault"
)

type runFlags struct {
	spec                     run.Spec
	isolated, plan, auto, qa bool
	json, wait, answers      bool
	resume                   bool // --continue
	sample                   bool
	mode, budget             string
	agent                    string // its id or name
	task                     string // to attach to, or to continue
	planned                  string // the task whose plan is accepted
}

const runHelp = "Give an agent a task in the current folder and follow it. " +
	"Progress and questions go to stderr, and the answer to stdout.\n" +
	"What is piped in joins the prompt. With no terminal to ask at, " +
	"the command says where an approval can be answered, and exits.\n\n" +
	"Exit status: 0 completed, 1 failed, 2 bad usage, 3 left waiting for an approval, " +
	"4 rejected or stopped, 130 interrupted."

const runExamples = `  hecate run --budget 0.50 "Find out why TestParse fails, and fix it"
  go test ./... 2>&1 | hecate run --mode plan "Explain these failures"
  hecate run --auto --install-packages "Parse the dates with a library"
  hecate run --agent codex --isolated --check "go test ./..." "Fix TestParse"
  hecate run --continue "Now add a test for it"
  hecate run --continue --agent claude_code`

func (p *program) runCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use: `run "prompt"`, Short: "Give an agent a task and follow it here", Long: runHelp, Example: runExamples,
		Args: f.check,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := p.run(cmd.Context(), f, args)
			if _, reported := errors.AsType[exit](err); f.json && err != nil && !reported {
				problem := fault.Of(err)
				_ = writeLine(p.stdout, result{
					Type:     "result",
					Error:    problem.Message,
					Remedy:   problem.Remedy,
					ExitCode: exitFor(problem),
				})
			}
			return err
		},
	}
	f.add(cmd)
	p.completeRun(cmd)
	return cmd
}

func (f *runFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.spec.WorkingDirectory, "dir", "C", ".", "the folder to work in")
	flags.BoolVarP(&f.resume, "continue", "c", false,
		"go on with the folder's latest task, or with the task whose id comes first")
	flags.StringVar(&f.task, "attach", "", "follow this `task`'s latest run instead of starting one")
	flags.StringVar(&f.planned, "accept-plan", "", "carry out this `task`'s plan, in ask mode or with --auto")
	flags.BoolVar(&f.sample, "sample", false, "try Hecate on a sample project, with a scripted model")
	flags.BoolVar(&f.isolated, "isolated", false, "work in a copy of the folder")
	flags.StringVar(&f.mode, "mode", "", "ask (the default), plan or auto")
	flags.BoolVar(&f.plan, "plan", false, "--mode plan: read and propose, and change nothing")
	flags.BoolVar(&f.auto, "auto", false, "--mode auto: do not ask about edits or sandboxed commands")
	flags.BoolVar(&f.spec.InstallPackages, "install-packages", false,
		"let commands reach the package registries and your mirrors")
	flags.BoolVar(&f.qa, "qa", false, "write a report on a read-only copy")
	flags.StringVar(&f.agent, "agent", "", "an external agent's `id` or name; with --continue, hand the task to it")
	flags.StringVar(&f.spec.Provider, "provider", "", "the provider's id (needs --model)")
	flags.StringVarP(&f.spec.Model, "model", "m", "", "the model, instead of the default one")
	flags.StringVar(&f.spec.Effort, "effort", "", "how hard the model thinks: "+strings.Join(effort.Levels, ", "))
	flags.StringVar(&f.spec.PresetID, "preset", "", "the id of a work policy")
	flags.StringVar(&f.budget, "budget", "", "the cost ceiling in dollars, such as 0.50")
	flags.IntVar(&f.spec.MaxModelCalls, "max-model-calls", 0,
		"the limit on model calls, instead of the one in Settings")
	flags.StringVar(&f.spec.CheckCommand, "check", "", "a `command` that must pass before the task counts as done")
	flags.IntVar(&f.spec.CheckRounds, "check-rounds", 0, "how many times the check may fail (default 3)")
	flags.BoolVar(&f.json, "json", false, "write events and the result to stdout as JSON lines")
	flags.BoolVar(&f.wait, "wait", false, "with no terminal, stay until an approval is answered elsewhere")
	flags.BoolVar(&f.answers, "answers", false, "read answers from stdin, a line each, instead of more of the prompt")
}

// check refuses a flag that would have no effect, since its user would believe that it had.
func (f *runFlags) check(cmd *cobra.Command, args []string) error {
	if f.sample {
		return checkSample(cmd, args)
	}
	if f.budget == noBudget && (!f.resume || f.agent == "") {
		return errors.New("--budget none removes a ceiling in a handover, so it needs --continue and --agent")
	}
	var fixed []string
	if f.planned != "" && (len(args) > 0 || f.resume || f.task != "") {
		return errors.New("--accept-plan takes no prompt, --continue or --attach")
	}
	if f.planned != "" && (f.plan || f.mode == string(policy.ModePlan)) {
		return errors.New("--accept-plan ends plan mode; choose ask or auto")
	}
	f.task = cmp.Or(f.task, f.planned)
	if f.resume || f.task != "" {
		fixed = []string{"isolated", "qa", "preset", "max-model-calls", "check", "check-rounds"}
	}
	if cmd.Flags().Changed("check-rounds") && f.spec.CheckCommand == "" && fixed == nil {
		return errors.New("--check-rounds needs --check")
	}
	if f.task != "" {
		if len(args) > 0 || f.resume {
			return errors.New("--attach only follows a run; to send a prompt, use --continue")
		}
		fixed = append(fixed, "dir", "agent", "provider", "model", "effort", "budget")
	}
	for _, name := range fixed {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("the task exists already, so --%s cannot change it", name)
		}
	}
	return nil
}

func checkSample(cmd *cobra.Command, args []string) error {
	others := cmd.Flags().NFlag()
	for _, name := range []string{"sample", "json", "wait", "answers"} {
		if cmd.Flags().Changed(name) {
			others--
		}
	}
	if others > 0 || len(args) > 0 {
		return errors.New("--sample takes no prompt, and no flag but --json, --wait and --answers")
	}
	return nil
}

// noBudget is the value of --budget that removes a ceiling.
const noBudget = "none"

var taskID = regexp.MustCompile(`^task_\w+$`)

func (p *program) run(ctx context.Context, f *runFlags, args []string) error {
	spec, err := f.toSpec()
	if err != nil {
		return err
	}
	spec.Environment = callerVariables()
	noPrompt := f.task != "" || f.sample
	if f.resume && len(args) > 0 && taskID.MatchString(args[0]) {
		f.task, args = args[0], args[1:]
	}
	if spec.Prompt, err = p.prompt(ctx, args, f.answers || noPrompt); err != nil {
		return err
	}
	if spec.Prompt == "" && !noPrompt && !f.resume {
		return fault.New(fault.Invalid, "There is no prompt.").
			Try("Give one, or pipe one in. `hecate run --help` has examples.")
	}
	return p.withLink(ctx, func(link *host.Link) error {
		started, err := p.startRun(ctx, link, f, spec)
		if err != nil {
			return err
		}
		follower := &follower{
			program:  p,
			link:     link,
			run:      started,
			json:     f.json,
			wait:     f.wait,
			keyboard: p.keyboard(f.answers),
			progress: newProgress(p.stderr),
		}
		return follower.follow(ctx)
	})
}

// startRun starts or finds the run that the flags ask to follow.
func (p *program) startRun(ctx context.Context, link *host.Link, f *runFlags, spec run.Spec) (run.Run, error) {
	switch {
	case f.sample:
		return client.Post[run.Run](ctx, link.Client, "/sample", nil)
	case f.planned != "":
		return acceptPlan(ctx, link, f.planned, spec)
	case f.resume && f.agent != "":
		return handOver(ctx, link, f, spec)
	case f.resume:
		return p.continueTask(ctx, link, f.task, spec)
	case f.task != "":
		if err := applyPermissionFlags(ctx, link, f.task, spec); err != nil {
			return run.Run{}, err
		}
		return latestRun(ctx, link, f.task)
	}
	if f.agent != "" {
		id, err := findAgent(ctx, link, f.agent)
		if err != nil {
			return run.Run{}, err
		}
		if id != run.OwnAgent {
			spec.Kind, spec.AgentID = run.ExternalAgent, id
		}
	}
	started, err := link.Launch(ctx, spec)
	if err != nil && started.TaskID != "" {
		problem := fault.Of(err)
		err = problem.Try("%s The task is saved: `hecate run --attach %s` starts it.", problem.Remedy, started.TaskID)
	}
	return started, err
}

func latestRun(ctx context.Context, link *host.Link, taskID string) (run.Run, error) {
	runs, err := client.Get[[]run.Run](ctx, link.Client, client.TaskPath(taskID)+"/runs?limit=1")
	if err != nil {
		return run.Run{}, err
	}
	if len(runs) == 0 {
		return client.Post[run.Run](ctx, link.Client, client.TaskPath(taskID)+"/start", nil)
	}
	return runs[0], nil
}

func (f *runFlags) toSpec() (spec run.Spec, err error) {
	spec = f.spec
	if spec.WorkingDirectory, err = absolute(spec.WorkingDirectory); err != nil {
		return spec, err
	}
	switch {
	case f.qa:
		spec.WorkflowMode = run.WorkflowQA
	case f.isolated: // said outright, since an external agent's default is the folder itself
		spec.WorkspaceMode = run.Persistent
	default:
		spec.WorkspaceMode = run.InPlace
	}
	spec.ApprovalMode = policy.Mode(f.mode)
	for mode, chosen := range map[policy.Mode]bool{policy.ModePlan: f.plan, policy.ModeAuto: f.auto} {
		if !chosen {
			continue
		}
		spec.ApprovalMode = cmp.Or(spec.ApprovalMode, mode)
		if spec.ApprovalMode != mode {
			return spec, fault.New(fault.Invalid, "A task has one mode, so these flags do not go together.").
				Try("Choose one of ask, plan and auto.")
		}
	}
	if f.budget != "" && f.budget != noBudget {
		spec.Budget, err = parseDollars(f.budget)
	}
	return spec, err
}

// absolute makes a folder's name mean the same in the owner's process, which expands ~ itself.
func absolute(folder string) (string, error) {
	if strings.HasPrefix(folder, "~") {
		return folder, nil
	}
	return filepath.Abs(folder)
}

func parseDollars(text string) (int64, error) {
	if micros, ok := parseMicros(text); ok && micros > 0 {
		return micros, nil
	}
	return 0, fault.New(fault.Invalid, "--budget is %.40q, which is not an amount of dollars above zero.", text).
		Try("Give it like 0.50, with a point.")
}

// parseMicros reads an amount of dollars, which may be zero, as micro-USD.
func parseMicros(text string) (_ int64, ok bool) {
	digits := strings.TrimPrefix(strings.TrimSpace(text), "$")
	amount, ok := new(big.Rat).SetString(digits)
	if !ok || strings.Trim(digits, "0123456789.") != "" {
		return 0, false
	}
	micros := amount.Mul(amount, big.NewRat(1e6, 1))
	return micros.Num().Int64(), micros.IsInt() && micros.Num().IsInt64()
}

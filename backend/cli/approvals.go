package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/core/store"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
)

func (p *program) approvalsCommand() *cobra.Command {
	var all bool
	var view listFlags
	list := &cobra.Command{
		Use:   "approvals",
		Short: "List what is waiting for your approval",
		Args:  cobra.NoArgs,
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, _ []string) error {
			query := url.Values{"status": {string(run.Pending)}}
			empty := "No approval is waiting."
			if all {
				query, empty = url.Values{}, "Nothing has asked for approval yet."
			}
			return printList(ctx, p, link, view, "/approvals", query, empty, func(q store.Question) []string {
				if q.Delegation != nil {
					q.TaskTitle = "Subagent: " + q.TaskTitle
				}
				return []string{
					q.ID,
					formatTime(q.CreatedAt),
					string(q.Status),
					run.Clip(q.TaskTitle, 40),
					run.Clip(strings.Join(q.Summary, "; "), 80),
				}
			})
		}),
	}
	list.Flags().BoolVarP(&all, "all", "a", false, "also those that have been answered")
	view.add(list)

	var flags answerFlags
	approve := p.answerCommand("approve approval", "Let the step happen", cobra.ExactArgs(1), &flags)
	approve.Flags().BoolVar(&flags.always, "always", false,
		"also allow such commands, or the access that is asked for, in this folder from now on")
	approve.Flags().BoolVar(&flags.edits, "allow-edits", false, "also let the task's later edits go ahead")
	approve.Flags().BoolVar(&flags.packages, "install-packages", false, "also let the task install packages")
	approve.Flags().StringVar(&flags.option, "option", "", "the `id` of one of an external agent's own options")
	list.AddCommand(
		p.reviewCommand(),
		approve,
		p.answerCommand(
			`reject approval ["note"]`,
			"Refuse the step, which stops a run of Hecate's own agent",
			cobra.MinimumNArgs(1),
			&flags,
		),
		p.answerCommand(
			`decline approval ["note"]`,
			"Run nothing, and let the model go on without the step",
			cobra.MinimumNArgs(1),
			&flags,
		),
		p.answerCommand(`answer approval "text"`, "Answer a question of the agent's", cobra.MinimumNArgs(2), &flags),
		p.answerCommand(
			`revise approval "note"`,
			"Run nothing, and tell the model what to do instead",
			cobra.MinimumNArgs(2),
			&flags,
		),
	)
	return list
}

func findReview(ctx context.Context, link *host.Link, id string) (run.Approval, engine.Review, error) {
	approval, err := findApproval(ctx, link, id)
	if err != nil {
		return approval, engine.Review{}, err
	}
	review, err := client.Get[engine.Review](ctx, link.Client, client.ApprovalPath(approval.TaskID, id)+"/review")
	return approval, review, err
}

func findApproval(ctx context.Context, link *host.Link, id string) (run.Approval, error) {
	approval, err := client.Get[run.Approval](ctx, link.Client, "/approvals/"+url.PathEscape(id))
	if fault.Is(err, fault.NotFound) {
		err = fault.New(fault.NotFound, "There is no approval %.80q.", id).Try("`hecate approvals` lists them.")
	}
	return approval, err
}

func (p *program) reviewCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "show approval",
		Short:             "Show exactly what an approval would let happen",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArg(p.pendingApprovals()),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			approval, review, err := findReview(ctx, link, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return writeLine(p.stdout, review)
			}
			out := newProgress(p.stdout)
			if review.NoSandbox != nil || review.Hooks != nil {
				approval.Reason = "" // The review begins with it.
			}
			out.line(fmt.Sprintf("%s of %s is %s. %s", approval.ID, approval.TaskID, approval.Status,
				sanitize(approval.Reason)))
			out.review(review, approval.Permission != nil)
			if approval.Permission != nil && approval.Permission.AllowOnceOption() == "" {
				for _, option := range approval.Permission.Options {
					if strings.HasPrefix(option.Kind, "allow_") {
						out.line("Approving with --option " + escapeInvisible(option.ID+" answers: "+option.Name))
					}
				}
			}
			for _, offer := range client.Offers(review) {
				if approval.Status == run.Pending {
					out.line("Approve with " + offerFlags[offer.ID] + " to " + offer.Label + ".")
				}
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON instead")
	return cmd
}

var offerFlags = map[string]string{"always": "--always", "edits": "--allow-edits", "packages": "--install-packages"}

type answerFlags struct {
	always, edits, packages bool
	option                  string
}

func (p *program) answerCommand(use, short string, args cobra.PositionalArgs, flags *answerFlags) *cobra.Command {
	decision, _, _ := strings.Cut(use, " ")
	return &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: firstArg(p.pendingApprovals()),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			answer := engine.Answer{Decision: decision, Note: strings.Join(args[1:], " "), Option: flags.option,
				AllowEdits: flags.edits, InstallPackages: flags.packages}
			if flags.always {
				_, review, err := findReview(ctx, link, args[0])
				if err != nil {
					return err
				}
				offers := client.Offers(review)
				i := slices.IndexFunc(offers, func(o client.Offer) bool { return o.ID == "always" })
				if i < 0 {
					return fault.New(fault.Invalid, "No rule can cover this step.").Try("Approve it without --always.")
				}
				answer.SaveRules, answer.Scope = offers[i].Answer.SaveRules, offers[i].Answer.Scope
			}
			return p.answer(ctx, link, args[0], answer)
		})}
}

func (p *program) answer(ctx context.Context, link *host.Link, id string, answer engine.Answer) error {
	approval, err := findApproval(ctx, link, id)
	if err != nil {
		return err
	}
	taskID, runID := approval.TaskID, approval.RunID
	if d := approval.Delegation; d != nil {
		taskID, runID = d.RootTaskID, d.RootRunID
	}
	before, err := link.Timeline(ctx, taskID, runID, 0)
	if err != nil {
		return err
	}
	path := client.ApprovalPath(approval.TaskID, id) + "/resolve"
	approval, err = client.Post[run.Approval](ctx, link.Client, path, answer)
	if err != nil {
		return err
	}
	switch answer.Decision {
	case "answer":
		approval.Status = "answered"
	case "decline":
		approval.Status = "declined"
	}
	fmt.Fprintf(p.stdout, "%s is %s.\n", approval.ID, approval.Status)
	if approval.Status == run.Rejected && approval.Delegation == nil {
		return nil
	}
	return p.followIfHost(ctx, link, before)
}

// followIfHost follows a run that this command has unblocked, if no other process is there to execute it.
func (p *program) followIfHost(ctx context.Context, link *host.Link, before api.Timeline) error {
	if link.Host() == nil {
		fmt.Fprintf(p.stderr, "The run goes on. `hecate run --attach %s` follows it.\n", before.Run.TaskID)
		return nil
	}
	fmt.Fprintln(p.stderr, "No other Hecate is open, so the run goes on here.")
	f := &follower{
		program:    p,
		link:       link,
		run:        before.Run,
		itemsAfter: before.Sequence,
		keyboard:   p.keyboard(false),
		progress:   newProgress(p.stderr),
	}
	err := f.follow(ctx)
	// The exit status says that the answer was given, as it would if the app had been open.
	if code, ended := errors.AsType[exit](err); ended && code != exitInterrupted {
		return nil
	}
	return err
}

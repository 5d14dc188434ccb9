package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hecate/backend/api"
	"hecate/backend/api/client"
	"hecate/backend/core/policy"
	"hecate/backend/core/run"
	"hecate/backend/feature/race"
	"hecate/backend/host"
	"hecate/backend/platform/fault"
)

const raceHelp = "Give one prompt to two to five contestants, each in its own copy of the folder, " +
	"and compare the results.\n" +
	"Your folder changes only when you land one.\n\n" +
	"Exit status: 0 a contestant passed the check (without one, completed), 1 none did, " +
	"2 bad usage, 3 left waiting for an approval, 4 stopped, 130 interrupted."

const raceExamples = `  hecate race -m ollama/qwen3-coder --agent codex ` +
	`--check "go test ./..." --mode auto "Fix TestParse"
  hecate race --agent codex=openai/gpt-5 --agent opencode=openai/gpt-5 --budget 2 "Fix TestParse"
  hecate race land race_… 2`

type raceFlags struct {
	race.NewRace
	mode, budget string
	json, wait   bool
}

func (p *program) raceCommand() *cobra.Command {
	f := &raceFlags{}
	cmd := &cobra.Command{
		Use:     `race "prompt"`,
		Short:   "Give one prompt to several models or agents, and land the best result",
		Long:    raceHelp,
		Example: raceExamples,
		Args:    cobra.ArbitraryArgs,
		RunE:    func(cmd *cobra.Command, args []string) error { return p.race(cmd.Context(), f, args) },
	}
	flags := cmd.Flags()
	flags.FuncP("model", "m", "enter this `provider/model`; repeat it for more", func(typed string) error {
		f.Contestants = append(f.Contestants, modelEntrant(typed))
		return nil
	})
	flags.Func("effort", "how hard the --model before it thinks, as a `level` such as low or high", f.setEffort)
	flags.Func("agent", "enter the external agent with this `id` or name, on its own sign-in or as id=provider/model",
		f.addAgent)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("agent", p.agentIDs()))
	flags.StringVarP(&f.Folder, "dir", "C", ".", "the folder to start from")
	flags.StringVar(&f.CheckCommand, "check", "", "the `command` that judges each result, in the sandbox")
	flags.StringVar(&f.mode, "mode", "", "ask (the default) or auto")
	flags.StringVar(&f.budget, "budget", "", "one cost ceiling in dollars for all the models, such as 2.50")
	attach := &cobra.Command{
		Use: "attach race", Short: "Follow a race to its end, and show the results", Args: cobra.ExactArgs(1),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			return p.followRace(ctx, link, f, args[0])
		}),
	}
	for _, follows := range []*cobra.Command{cmd, attach} {
		follows.Flags().BoolVar(&f.json, "json", false, "write the race to stdout as JSON, instead of a table")
		follows.Flags().BoolVar(&f.wait, "wait", false, "with no terminal, stay until approvals are answered elsewhere")
	}
	cmd.AddCommand(attach, p.raceListCommand(), p.raceLandCommand(), p.raceDeleteCommand(), &cobra.Command{
		Use:   "check race contestant",
		Short: "Run the check again on a contestant's files, and show the results",
		Args:  cobra.ExactArgs(2),
		RunE:  p.withRuntime(p.checkContestant),
	}, &cobra.Command{
		Use: "stop race", Short: "Stop every contestant", Args: cobra.ExactArgs(1),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			stopped, err := client.Post[race.Race](ctx, link.Client, racePath(args[0])+"/cancel", nil)
			if err != nil {
				return err
			}
			return p.printResults(stopped)
		}),
	})
	return cmd
}

func modelEntrant(typed string) race.Entrant {
	if provider, model, named := strings.Cut(typed, "/"); named {
		return race.Entrant{Provider: provider, Model: model}
	}
	return race.Entrant{Model: typed}
}

func (f *raceFlags) addAgent(typed string) error {
	agent, model, onModel := strings.Cut(typed, "=")
	if agent == "" || (onModel && model == "") {
		return errors.New("give an agent, or agent=provider/model")
	}
	entrant := modelEntrant(model)
	entrant.AgentID = agent
	f.Contestants = append(f.Contestants, entrant)
	return nil
}

// resolveAgents replaces the agents' names with their ids. Hecate's own enters as its model alone.
func (f *raceFlags) resolveAgents(ctx context.Context, link *host.Link) error {
	for i, entrant := range f.Contestants {
		if entrant.AgentID == "" {
			continue
		}
		id, err := findAgent(ctx, link, entrant.AgentID)
		if err != nil {
			return err
		}
		if id == run.OwnAgent {
			id = ""
		}
		f.Contestants[i].AgentID = id
	}
	return nil
}

func (f *raceFlags) setEffort(level string) error {
	last := len(f.Contestants) - 1
	if last < 0 || f.Contestants[last].Model == "" {
		return errors.New("it must follow the --model that it is for")
	}
	f.Contestants[last].Effort = level
	return nil
}

func racePath(id string) string { return "/races/" + url.PathEscape(id) }

func (p *program) race(ctx context.Context, f *raceFlags, args []string) (err error) {
	if len(f.Contestants) == 0 {
		return fault.New(fault.Invalid, "There are no contestants.").
			Try("Enter two to five with --model and --agent. `hecate race --help` has examples.")
	}
	if f.Folder, err = absolute(f.Folder); err != nil {
		return err
	}
	f.ApprovalMode = policy.Mode(f.mode)
	if f.budget != "" {
		if f.Budget, err = parseDollars(f.budget); err != nil {
			return err
		}
	}
	if f.Prompt, err = p.prompt(ctx, args, false); err != nil {
		return err
	}
	f.Environment = callerVariables()
	return p.withLink(ctx, func(link *host.Link) error {
		if err := f.resolveAgents(ctx, link); err != nil {
			return err
		}
		started, err := client.Post[race.Race](ctx, link.Client, "/races", f.NewRace)
		if err != nil {
			return err
		}
		fmt.Fprintln(p.stderr, "Started", started.ID)
		return p.followRace(ctx, link, f, started.ID)
	})
}

// findContestant takes a race's id, and a contestant's number, name or run id.
func findContestant(ctx context.Context, link *host.Link, id, which string) (race.Race, race.Contestant, error) {
	now, err := client.Get[race.Race](ctx, link.Client, racePath(id))
	if err != nil {
		return now, race.Contestant{}, err
	}
	for i, c := range now.Contestants {
		if which == strconv.Itoa(i+1) || which == c.Name || which == c.RunID {
			return now, c, nil
		}
	}
	return now, race.Contestant{}, fault.New(fault.Invalid, "The race has no contestant %.80q.", which).
		Try("Give a number from 1 to %d.", len(now.Contestants))
}

func (p *program) checkContestant(ctx context.Context, link *host.Link, args []string) error {
	now, c, err := findContestant(ctx, link, args[0], args[1])
	if err != nil {
		return err
	}
	if _, err := client.Post[run.Run](ctx, link.Client, client.RunPath(c.TaskID, c.RunID)+"/check", nil); err != nil {
		return err
	}
	return p.followRace(ctx, link, &raceFlags{}, now.ID)
}

func (p *program) raceLandCommand() *cobra.Command {
	var unchecked bool
	cmd := &cobra.Command{
		Use:   "land race contestant",
		Short: "Merge a contestant's changes into the folder; give its number, name or run id",
		Args:  cobra.ExactArgs(2),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			now, c, err := findContestant(ctx, link, args[0], args[1])
			if err != nil {
				return err
			}
			choice := api.RaceChoice{RunID: c.RunID, AllowUnchecked: unchecked}
			_, err = client.Post[race.Race](ctx, link.Client, racePath(now.ID)+"/land", choice)
			if fault.Is(err, fault.Unchecked) {
				return fault.Of(err).Try("Run `hecate race check %s %s`, or add --unchecked.", now.ID, c.RunID)
			} else if err != nil {
				return err
			}
			_, err = fmt.Fprintf(p.stdout, "The changes by %s are in %s.\n", oneLine(c.Name),
				escapeInvisible(now.Folder))
			return err
		}),
	}
	cmd.Flags().BoolVar(&unchecked, "unchecked", false, "also land files that the check has not judged")
	return cmd
}

func (p *program) raceListCommand() *cobra.Command {
	var view listFlags
	cmd := &cobra.Command{
		Use: "list", Short: "List races, newest first", Args: cobra.NoArgs,
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, _ []string) error {
			row := func(r race.Race) []string {
				if r.LandedRunID != "" {
					return []string{r.ID, formatTime(r.CreatedAt), "landed", r.Title}
				}
				return []string{r.ID, formatTime(r.CreatedAt), statusText(r.Status), r.Title}
			}
			return printList(ctx, p, link, view, "/races", url.Values{}, "There are no races yet.", row)
		}),
	}
	view.add(cmd)
	return cmd
}

func (p *program) raceDeleteCommand() *cobra.Command {
	var discard bool
	cmd := &cobra.Command{
		Use: "delete race", Short: "Delete a race with its contestants' copies", Args: cobra.ExactArgs(1),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			_, err := client.Call[struct{}](ctx, link.Client, http.MethodDelete,
				fmt.Sprint(racePath(args[0]), "?discard=", discard), nil)
			if fault.Is(err, fault.Unlanded) {
				return fault.Of(err).Try("Land it first, or add --discard.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&discard, "discard", false, "also delete work that was never landed")
	return cmd
}

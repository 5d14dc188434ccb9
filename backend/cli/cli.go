// Package cli holds Hecate's commands. They reach the runtime through its API, as any client does.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"hecate/backend/api"
	"hecate/backend/host"
	"hecate/backend/platform/config"
	"hecate/backend/platform/fault"
	"hecate/backend/sandbox"
)

// Options is what the program is built from besides the backend.
type Options struct {
	// UI is the built interface.
	UI fs.FS
	// Window shows the window until it is closed or ctx ends. If it cannot, it
	// returns a fault that says why.
	Window func(ctx context.Context, desktop host.WindowOptions) error
}

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitWaiting     = 3
	exitStopped     = 4
	exitInterrupted = 130
)

// exit is the error of a command that has already printed its outcome.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

type program struct {
	Options
	env            *config.Env
	stdin          io.Reader
	stdout, stderr io.Writer
}

// Main runs the command line and gives the exit code.
func Main(options Options) int {
	sandbox.BecomeHelper()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	p := &program{Options: options, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return p.main(ctx, os.Args[1:], os.Environ())
}

func (p *program) rootCommand() *cobra.Command {
	var background bool
	root := &cobra.Command{
		Use:           "hecate",
		Short:         "Hand work to coding agents, walk away, and lose nothing",
		Long:          "Hecate runs coding agents under approvals and a sandbox. With no command, it opens its window.",
		Version:       host.Version(),
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return p.openWindow(cmd.Context(), background) },
	}
	root.Flags().BoolVar(&background, "background", false, "start in the tray, without showing the window")
	cobra.MousetrapHelpText = "" // starting from Explorer is how the window is opened
	root.AddCommand(
		p.serveCommand(),
		p.runCommand(),
		p.raceCommand(),
		p.agentsCommand(),
		p.tasksCommand(),
		p.approvalsCommand(),
		p.acpCommand(),
		p.mcpCommand(),
		p.doctorCommand(),
		p.appArmorCommand(),
		p.backupCommand(),
		p.openAPICommand(),
		p.variablesCommand(),
		p.pricesCommand(),
		p.versionCommand(),
	)
	return root
}

func (p *program) openWindow(ctx context.Context, background bool) error {
	connect := func() (*host.Link, error) {
		// A terminal already has the PATH that the user wants, with any virtual environment.
		if !isTerminal(p.stdin) {
			sandbox.AdoptLoginPath()
		}
		return host.ConnectWindow(p.env, p.UI)
	}
	return p.Window(ctx, host.WindowOptions{UI: p.UI, DataDir: p.env.DataDir, Background: background, Connect: connect})
}

func (p *program) main(ctx context.Context, args, environ []string) int {
	root := p.rootCommand()
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		parsed = true
		// These read no variable, so one that is wrong must not stop them.
		if cmd.Name() == "version" || cmd.Name() == "apparmor-profile" ||
			strings.HasPrefix(cmd.CommandPath(), "hecate completion") {
			return nil
		}
		p.env, err = config.Read(environ)
		return err
	}
	root.SetArgs(args)
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	if !parsed {
		fmt.Fprintf(p.stderr, "hecate: %v\nRun `%s --help` for its usage.\n", err, cmd.CommandPath())
		return exitUsage
	}
	problem := fault.Of(err)
	fmt.Fprintf(p.stderr, "hecate: %s\n%s\n", sanitize(problem.Message), sanitize(problem.Remedy))
	return exitFor(problem)
}

func exitFor(problem *fault.Error) int {
	if problem.Kind == fault.Invalid || problem.Kind == fault.NotFound || problem.Kind == fault.TooLarge {
		return exitUsage
	}
	return exitFailed
}

func (p *program) openAPICommand() *cobra.Command {
	return &cobra.Command{
		Use:   "openapi",
		Short: "Print the OpenAPI document of the API",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			document, err := api.OpenAPI()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(p.stdout, "%s\n", document)
			return err
		},
	}
}

func (p *program) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			fmt.Fprintf(p.stdout, "hecate %s (%s, %s)\n", host.Version(), platform, runtime.Version())
		},
	}
}

// withRuntime adapts a function that needs the runtime to a cobra command.
func (p *program) withRuntime(
	do func(ctx context.Context, link *host.Link, args []string) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return p.withLink(cmd.Context(), func(link *host.Link) error { return do(cmd.Context(), link, args) })
	}
}

// withLink connects for one command. If that makes this process the host, it
// stays until the runs that other clients gave it meanwhile have paused or ended.
func (p *program) withLink(ctx context.Context, use func(*host.Link) error) error {
	link, err := host.Connect(p.env, false)
	if err != nil {
		return err
	}
	err = use(link)
	if h := link.Host(); h != nil {
		// The command's own run may still be closing.
		message := time.AfterFunc(time.Second, func() {
			fmt.Fprintln(p.stderr, "Staying for other runs that this process is executing. "+
				"Ctrl-C hands them to the next Hecate that starts.")
		})
		h.API.Engine.Drain(ctx)
		message.Stop()
	}
	if closeErr := link.Close(); closeErr != nil {
		return closeErr
	}
	return err
}

package helper

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/backend/sandbox/process"
)

// exitWait lets a child that is on its way out, such as a process substitution,
// go without being reported as a survivor.
const exitWait = 25 * time.Millisecond

// job is a program with its standard output and error, and perhaps its input.
type job struct {
	process.Program
	files []*os.File
}

// serveCommands runs commands one at a time. It adopts orphans, so a command's
// tree is exactly the runner's descendants, whatever sessions they make. That
// holds only while no earlier command has survivors: then the runner exits and
// leaves them to init. Reusing it otherwise saves starting this program anew.
//
// The parent stops a command by closing its side of the channel.
func serveCommands(parent channel) error {
	jobs := make(chan job)
	stop := make(chan struct{})
	go func() {
		defer close(stop)
		defer close(jobs)
		for {
			var p process.Program
			files, err := parent.receive(&p, 2, 3)
			if err != nil {
				return
			}
			if len(files) == 3 {
				p.Stdin = files[2]
			}
			jobs <- job{p, files}
		}
	}()
	for j := range jobs {
		result := j.run(stop)
		if err := parent.send(result); err != nil || result.Survivors {
			return err
		}
	}
	return nil
}

func (j job) run(stop <-chan struct{}) process.Outcome {
	cmd := j.Command(os.Environ(), j.files[0], j.files[1])
	if err := startCapped(cmd, j.MaxProcesses); err != nil {
		defer closeAll(j.files)
		return j.ReportStartFailure(err, j.files[1])
	}
	closeAll(j.files)
	leader := cmd.Process.Pid
	_ = cmd.Process.Release()

	exited := make(chan int, 1)
	go func() {
		code := waitFor(leader)
		if j.Terminal {
			waitFor(0) // No child has that id, so this waits for them all.
		}
		exited <- code
	}()
	select {
	case code := <-exited:
		if j.EndsTree {
			process.Terminate(signalDescendants, func() bool { return !reap() })
		}
		return process.Outcome{Code: code, Survivors: !process.PollUntil(exitWait, func() bool { return !reap() })}
	case <-stop:
	}
	if j.Terminal {
		signalDescendants(syscall.SIGHUP) // An interactive shell ignores SIGTERM.
	}
	process.Terminate(signalDescendants, func() bool { return len(exited) > 0 && !reap() })
	code := <-exited
	return process.Outcome{Code: code, Stopped: true, Survivors: reap()}
}

// startCapped has the kernel stop a fork bomb that outruns the watchdog. The kernel spares root, and may count
// all of the user's threads, so the cap lies well above what runs now. The runner itself must stay free of it.
func startCapped(cmd *exec.Cmd, maxProcesses int) error {
	var own unix.Rlimit
	var system unix.Sysinfo_t
	if maxProcesses == 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &own) != nil || unix.Sysinfo(&system) != nil {
		return cmd.Start()
	}
	const minHeadroom = 1024
	capped := own
	capped.Cur = min(own.Cur, uint64(system.Procs)+uint64(maxProcesses+max(maxProcesses, minHeadroom)))
	// Neither call can fail, since the hard limit stays.
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &capped)
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NPROC, &own) }()
	return cmd.Start()
}

// waitFor returns leader's exit code, and reaps the orphans that die before it.
func waitFor(leader int) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == leader {
			return process.ShellCode(status)
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return -1
		}
	}
}

// killDescendants stops them all first, or each death would make room for a fork.
func killDescendants() {
	const maxRounds = 20
	stopped := 0
	for range maxRounds {
		found := descendants()
		if len(found) == stopped {
			break
		}
		signalEach(found, syscall.SIGSTOP)
		stopped = len(found)
	}
	signalDescendants(syscall.SIGKILL)
}

func signalDescendants(signal syscall.Signal) { signalEach(descendants(), signal) }

func signalEach(processes []int, signal syscall.Signal) {
	for _, pid := range processes {
		_ = syscall.Kill(pid, signal)
	}
}

// descendants lists a parent before its children.
func descendants() []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := parentOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// parentOf returns 0 for a process that has gone.
func parentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The line reads "pid (name) state parent", and the name may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

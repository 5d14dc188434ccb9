package limit

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/backend/testkit/test"
)

func startSleeper(t *testing.T) *exec.Cmd {
	cmd := exec.Command("sleep", "60")
	test.OK(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd
}

func TestDefaultsFitTheMachineAndYieldToSettings(t *testing.T) {
	defaults := Resources{}.OrDefaults()
	total := int(readProc("meminfo").bytes("MemTotal") / mib)
	if defaults.Processes < 4096 || defaults.TempMiB <= 0 || defaults.MemoryMiB <= defaults.TempMiB ||
		defaults.MemoryMiB >= total {
		t.Errorf("%+v with %d MiB", defaults, total)
	}
	defaults.MemoryMiB = 300
	test.Equal(t, "with a setting", Resources{MemoryMiB: 300}.OrDefaults(), defaults)
}

func TestDescendantsAreFoundAtEachListing(t *testing.T) {
	list := Descendants(os.Getpid())
	test.Equal(t, "at first", len(list()), 0)
	sleeper := startSleeper(t)
	for range 2 {
		test.Equal(
			t,
			"the child is listed alone",
			slices.EqualFunc(
				list(),
				[]int{sleeper.Process.Pid},
				func(p Process, id int) bool { return p.ID == id },
			),
			true,
		)
	}
}

// The sizes are made up, since no test may fill the machine.
func TestAMachineThatRunsOutOfMemoryCostsOnlyALargeSandboxAProcess(t *testing.T) {
	for held, killed := range map[int64]bool{totalMemory() / 20: false, totalMemory() / 2: true} {
		sleeper := startSleeper(t)
		list := func() []Process { return []Process{{ID: sleeper.Process.Pid, Name: "sleep", Memory: held}} }
		var notices []string
		w := NewWatchdog(Target{Processes: list}, nil, func(notice string) { notices = append(notices, notice) })
		w.available = func() (int64, bool) { return minAvailable - 1, true }
		w.check(Resources{}.OrDefaults())
		test.Equal(t, "notices after one measurement", len(notices), 0)
		w.check(Resources{}.OrDefaults())
		test.Equal(t, "a notice", strings.Contains(strings.Join(notices, ""), "running out of memory"), killed)
		if killed {
			test.Has(t, sleeper.Wait().Error(), "killed")
		}
	}
}

func TestASandboxThatFillsTheDiskIsEndedButNotOneThatFindsItFull(t *testing.T) {
	for name, c := range map[string]struct {
		freeMiB []int64
		kills   int
	}{
		"filling it":          {[]int64{2000, 900, 200, 200}, 1},
		"with room left":      {[]int64{9000, 5000, 300}, 0},
		"nearly full already": {[]int64{250, 200, 100}, 0},
	} {
		kills, notices := 0, ""
		target := Target{
			Processes: func() []Process { return nil },
			Disks:     []string{"disk"},
			KillAll:   func() { kills++ },
		}
		w := NewWatchdog(target, nil, func(notice string) { notices += notice })
		for _, free := range c.freeMiB {
			w.freeSpace = func(string) (int64, int64, error) { return free * mib, 0, nil }
			w.check(Resources{}.OrDefaults())
		}
		test.Equal(t, name, kills, c.kills)
		test.Equal(t, name, strings.Count(notices, "had 200 MiB left"), c.kills)
	}
}

func TestFoldersCountsAFileWithTwoNamesOnce(t *testing.T) {
	dir := t.TempDir()
	test.OK(t, os.WriteFile(filepath.Join(dir, "a"), slices.Repeat([]byte("x"), mib), 0o600))
	test.OK(t, os.Link(filepath.Join(dir, "a"), filepath.Join(dir, "b")))
	test.Equal(t, "MiB", sizeOf([]string{dir})/mib, 1)
}

func BenchmarkMeasure(b *testing.B) {
	w := NewWatchdog(Target{Processes: Descendants(os.Getpid())}, nil, nil)
	for b.Loop() {
		w.check(Resources{}.OrDefaults())
	}
}

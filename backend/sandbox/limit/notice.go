package limit

import "fmt"

// The notices are read by the model and by the user.
const raise = " The user can raise the limit under Settings → Sandbox."

func processesNotice(l Resources) string {
	const text = "The sandbox passed its limit of %d processes and threads, so everything that ran in it was ended. " +
		"Run fewer jobs at once."
	return fmt.Sprintf(text, l.Processes) + raise
}

func memoryNotice(l Resources, ended Process) string {
	const text = "The sandbox passed its limit of %d MiB of memory, so its largest process was killed: " +
		"%q, which held %d MiB. Run fewer jobs at once, or work on less data at a time."
	return fmt.Sprintf(text, l.MemoryMiB, ended.Name, ended.Memory/mib) + raise
}

func shortageNotice(ended Process) string {
	const text = "This computer was running out of memory, so the sandbox's largest process was killed: " +
		"%q, which held %d MiB. Run fewer jobs at once, or ask the user to close other programs."
	return fmt.Sprintf(text, ended.Name, ended.Memory/mib)
}

func diskNotice(free int64) string {
	const text = "The disk was filling up, and had %d MiB left, so everything that ran in the sandbox was ended. " +
		"Delete what the command wrote if it is not needed, or ask the user to make room."
	return fmt.Sprintf(text, free/mib)
}

const freeTemp = "Delete temporary files, or keep large ones in the workspace."

func tempNotice(l Resources) string {
	const text = "The sandbox passed its limit of %d MiB of temporary files, so everything that ran in it was ended. "
	return fmt.Sprintf(text, l.TempMiB) + freeTemp + raise
}

// FullNotice explains a write that found no space, in a sandbox whose temporary folders have a fixed size.
func FullNotice(l Resources) string {
	const text = "A write found no space. If it went to /tmp, /var/tmp, /dev/shm or the home folder, " +
		"it met the sandbox's limit of %d MiB of temporary files. "
	return fmt.Sprintf(text, l.OrDefaults().TempMiB) + freeTemp + raise
}

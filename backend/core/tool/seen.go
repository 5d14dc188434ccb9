package tool

// WatchSeen is for a command that is no tool's. The function that it gives lists the files that the command has
// changed, of those that were as the model last saw them, with their new digests.
func WatchSeen(env *Env) (changed func() map[string]string) {
	current := unchangedFiles(env)
	return func() map[string]string { return changedFiles(env, current) }
}

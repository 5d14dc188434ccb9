package folder

import "hecate/backend/files/workspace"

// SuggestChecks lists the commands that may run a folder's tests. It runs none.
func (f *Folders) SuggestChecks(typed string) ([]string, error) {
	path, err := f.projectFolder(typed)
	if err != nil {
		return nil, err
	}
	root, err := workspace.Open(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return append([]string{}, root.TestCommands()...), nil
}

package chat

import (
	"hecate/backend/core/agent"
	"hecate/backend/core/folder"
	"hecate/backend/files/workspace"
)

// Commands lists what a message may begin with, after a slash, in one of the user's folders.
func (c *Chats) Commands(typed string) ([]workspace.Command, error) {
	dir, err := folder.Locate(c.config, typed)
	if err != nil {
		return nil, err
	}
	files, err := workspace.Open(dir, c.config.Private()...)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	return agent.Guidance(c.config, files, dir, nil).Commands(), nil
}

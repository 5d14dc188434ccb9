package bridge

import (
	"net/url"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"hecate/backend/files/workspace"
)

// commandsDelay lets the answer that names a session go first, since an editor drops news of one that it does not know.
const commandsDelay = 100 * time.Millisecond

// offerCommands gives the editor the user's commands and skills, for its own list under a slash.
func (a *agent) offerCommands(s *session) {
	time.AfterFunc(commandsDelay, func() {
		// They work without the list.
		commands, _ := read[[]workspace.Command](a.alive, a.Client, "/commands?folder="+url.QueryEscape(s.folder))
		var offered []acp.AvailableCommand
		for _, c := range commands {
			if c.Problem == "" {
				input := &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: c.Hint}}
				offered = append(offered, acp.AvailableCommand{Name: c.Name, Description: c.Description, Input: input})
			}
		}
		if len(offered) > 0 {
			update := &acp.SessionAvailableCommandsUpdate{AvailableCommands: offered}
			a.sendUpdate(s.id, acp.SessionUpdate{AvailableCommandsUpdate: update})
		}
	})
}

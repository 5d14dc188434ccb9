package acp

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"hecate/backend/core/run"
	"hecate/backend/files/workspace"
	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

const (
	stagePrefix = "hecate-staged-"
	redacted    = "[attachments]"
	// maxRemnants is how many folders may await removal before no more are made.
	maxRemnants           = 16
	firstRetry, lastRetry = time.Second, 5 * time.Minute
)

// stagingDir holds a folder of read-only copies for each turn that needs one, in a folder for its conversation.
// It lies in the data directory, so a sandbox sees only its own conversation's, and no file callback or tool sees any.
type stagingDir struct {
	dir     string
	remove  func(dir string) error
	pattern func() *regexp.Regexp

	mu       sync.Mutex
	remnants []string // that could not be removed yet
	retry    *time.Timer
	pause    time.Duration
	closed   bool
}

// openStagingDir removes what a crash left behind.
func openStagingDir(dataDir string, remove func(string) error) *stagingDir {
	canonical, _ := filepath.EvalSymlinks(dataDir) // one that is missing fails when it is used
	d := &stagingDir{dir: filepath.Join(cmp.Or(canonical, dataDir), "staged"), remove: remove}
	d.pattern = sync.OnceValue(func() *regexp.Regexp {
		quoted, _ := json.Marshal(d.dir + string(filepath.Separator)) // strings always encode
		spellings := []string{
			fspath.URI(d.dir) + "/",
			strings.TrimPrefix(fspath.URI(d.dir), "file://") + "/",
			d.dir + string(filepath.Separator),
			string(quoted[1 : len(quoted)-1]),
		}
		for i, spelling := range spellings {
			spellings[i] = regexp.QuoteMeta(spelling)
		}
		// A draft can end in the middle of the name.
		return regexp.MustCompile(
			`(?:(?:` + strings.Join(spellings, "|") + `)\w+[/\\]{1,2})?` + stagePrefix + `(?:[a-z2-7]{26}|[a-z2-7]+$)`,
		)
	})
	left, _ := os.ReadDir(d.dir) // a link here is removed, and what it leads to is left alone
	if info, err := os.Lstat(d.dir); err == nil && remove(d.dir) != nil && info.IsDir() {
		for _, entry := range left {
			d.discard(filepath.Join(d.dir, entry.Name()))
		}
	}
	return d
}

// redact hides a turn's folder, in that turn or a later one. It hides no other
// path, however alike, or a command could be approved for what it does not say.
func (d *stagingDir) redact(text string) string {
	if !strings.Contains(text, stagePrefix) {
		return text
	}
	return d.pattern().ReplaceAllLiteralString(text, redacted)
}

// open makes the folder if need be, and refuses one that another account could read or replace.
func (d *stagingDir) open() (*os.Root, error) {
	d.mu.Lock()
	waiting := len(d.remnants)
	d.mu.Unlock()
	if waiting >= maxRemnants {
		return nil, fault.New(fault.Storage,
			"The copies of %d earlier messages' files could not be removed yet.", waiting).
			Try("Empty %s, then resume.", d.dir)
	}
	if err := checkAncestors(filepath.Dir(d.dir)); err != nil {
		return nil, err
	}
	if err := os.Mkdir(d.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if info, err := os.Lstat(d.dir); err != nil {
		return nil, err
	} else if !info.IsDir() || !ownerOnly(info) {
		return nil, fault.New(fault.Forbidden,
			"%s is a link, or is not yours alone, so no attachment is copied there.", d.dir).
			Try("Remove it, keep Hecate's data on a disk that has permissions, and resume.")
	}
	return os.OpenRoot(d.dir)
}

// make gives a conversation's folder.
func (d *stagingDir) make(conversationID string) (string, error) {
	root, err := d.open()
	if err != nil {
		return "", err
	}
	defer root.Close()
	return filepath.Join(d.dir, conversationID), root.MkdirAll(conversationID, 0o700)
}

// forget removes the folder of a conversation that has no turn, and so no copies but those that await removal.
func (d *stagingDir) forget(conversationID string) {
	_ = os.Remove(filepath.Join(d.dir, conversationID))
}

// discard removes a folder now or, failing that, as soon as it can.
func (d *stagingDir) discard(dir string) (gone bool) {
	if d.remove(dir) == nil {
		return true
	}
	slog.Warn("copies of attachments could not be removed yet", "folder", d.dir)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.remnants = append(d.remnants, dir)
	if d.retry == nil && !d.closed {
		d.pause, d.retry = firstRetry, time.AfterFunc(firstRetry, d.sweep)
	}
	return false
}

func (d *stagingDir) sweep() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.retry != nil {
		d.retry.Stop()
	}
	d.remnants = slices.DeleteFunc(d.remnants, func(dir string) bool { return d.remove(dir) == nil })
	d.retry = nil
	if len(d.remnants) > 0 && !d.closed {
		d.pause = min(2*d.pause, lastRetry)
		d.retry = time.AfterFunc(d.pause, d.sweep)
	}
}

// close has a last try, now that no agent holds a file open.
func (d *stagingDir) close() {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.sweep()
}

// staging is one turn's folder in the staging folder.
type staging struct {
	dir   string
	paths []string
}

var oddInName = regexp.MustCompile(`[^\pL\pN._-]+`)

func (t *turn) stage(file run.Attachment, body []byte) (sdk.ContentBlock, error) {
	dir, err := t.stagingDir.make(t.link.ID)
	if err != nil {
		return sdk.ContentBlock{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return sdk.ContentBlock{}, err
	}
	defer root.Close()
	s := &t.staged
	if s.dir == "" {
		s.dir = filepath.Join(dir, stagePrefix+strings.ToLower(rand.Text()[:26]))
		err = root.Mkdir(filepath.Base(s.dir), 0o700)
	}
	plain := []rune(oddInName.ReplaceAllString(file.Filename, "_"))
	name := fmt.Sprint(len(s.paths)+1, "-", string(plain[max(len(plain)-60, 0):]))
	if err == nil {
		err = root.WriteFile(filepath.Join(filepath.Base(s.dir), name), body, 0o400)
	}
	s.paths = append(s.paths, filepath.Join(s.dir, name))
	block := sdk.ResourceLinkBlock(file.Filename, fspath.URI(filepath.Join(s.dir, name)))
	block.ResourceLink.MimeType, block.ResourceLink.Size = &file.MediaType, &file.Size
	return block, err
}

// lock keeps an agent from replacing a copy, or from leaving its own work in a folder that is about to go.
func (s *staging) lock() error {
	if s.dir == "" {
		return nil
	}
	return os.Chmod(s.dir, 0o500)
}

// readStaged reads a path only if it is exactly one that this turn staged, and follows no link out of its folder.
func (t *turn) readStaged(path string) (text string, staged bool, err error) {
	if t == nil {
		return "", false, nil
	}
	i := slices.IndexFunc(t.staged.paths, func(own string) bool { return own == path || fspath.URI(own) == path })
	if i < 0 {
		return "", false, nil
	}
	root, err := os.OpenRoot(filepath.Dir(t.staged.dir))
	if err != nil {
		return "", true, err
	}
	defer root.Close()
	data, err := root.ReadFile(filepath.Join(filepath.Base(t.staged.dir), filepath.Base(t.staged.paths[i])))
	if err == nil {
		data, err = workspace.Text(data)
	}
	return string(data), true, err
}

func (t *turn) unstage() {
	if t.staged.dir != "" && !t.stagingDir.discard(t.staged.dir) {
		t.notice("The copies of this message's files could not be removed from Hecate's data folder. It keeps trying.")
	}
}

package secretfile

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hecate/backend/files/git"
	"hecate/backend/files/workspace"
)

const (
	// A scan keeps the newest maxVersions versions of secret files, and reads versionsPerRead of them at a time.
	maxVersions     = 10_000
	versionsPerRead = 15 // at maxFileBytes each, they fit in Git's bounded output
	maxKnownTips    = 20_000
	// stallTimeout ends a scan that gets no further, as on a FIFO where Git expects a file.
	stallTimeout = 5 * time.Minute
	// oldSuffix keeps the masks of today's values the same, whenever a scan happens to find an old one.
	oldSuffix = ".old"
)

// Scans runs the scans of repositories' histories in the background, and keeps what they have learned.
type Scans struct {
	dir     string
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex // orders the start of a scan and Close
	running sync.WaitGroup
}

// NewScans keeps its cache in dir. That holds paths and object ids, and no secret.
func NewScans(dir string) *Scans {
	ctx, cancel := context.WithCancel(context.Background())
	return &Scans{dir: dir, ctx: ctx, cancel: cancel}
}

// Close stops the scans, and waits for them.
func (s *Scans) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.running.Wait()
}

func (s *Scans) start(scan func(context.Context)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Go(func() { scan(s.ctx) })
	return true
}

// History finds the secrets in the commits of a folder's repository and of its copy: on every branch, in stashes
// and in reflogs. Each commit is read once. The cache is the folder's, since a commit is the same in any copy.
type History struct {
	scans *Scans
	roots []string
	cache string
	found func(name, value string)
	// Folders, if set, has further repositories, such as submodules. It must be set before the first use.
	Folders *Folders

	surveyed  atomic.Pointer[survey] // nil until the first scan has ended
	refWrites atomic.Int64           // grows whenever a command may write to a ref

	mu    sync.Mutex
	done  chan struct{} // nil unless a scan is running
	again bool          // refs may have moved since that scan began

	// These belong to the running scan.
	loaded bool
	known  scanned
	parsed map[git.Version]bool
	others map[string]*otherHistory
}

// scanned is the versions of secret files in all the commits that Tips lead to.
type scanned struct {
	Tips     []string      `json:"tips"`
	Versions []git.Version `json:"versions"`
}

// History reads nothing yet. The first root is the user's folder, and any other is a copy of it.
func (s *Scans) History(roots []string, found func(name, value string)) *History {
	return s.newHistory(roots, func(name, value string) { found(name+oldSuffix, value) })
}

func (s *Scans) newHistory(roots []string, found func(name, value string)) *History {
	return &History{
		scans: s, roots: roots, parsed: map[git.Version]bool{}, others: map[string]*otherHistory{},
		cache: filepath.Join(s.dir, workspace.Digest([]byte(roots[0]))+".json"),
		found: found,
	}
}

// Start scans the commits that are new, in the background. The channel is closed when that is done.
func (h *History) Start() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.done != nil {
		h.again = true
		return h.done
	}
	done := make(chan struct{})
	if h.scans.start(h.scanUntilCurrent) {
		h.done = done
	} else {
		close(done)
	}
	return done
}

func (h *History) scanUntilCurrent(ctx context.Context) {
	for again := true; again; {
		h.surveyed.Store(h.scanAll(ctx))
		h.mu.Lock()
		again, h.again = h.again, false
		if !again {
			close(h.done)
			h.done = nil
		}
		h.mu.Unlock()
	}
}

func (h *History) scan(ctx context.Context, repo git.History) error {
	if !h.loaded {
		h.known, h.loaded = loadScanned(h.cache), true
	}
	err := h.findVersions(ctx, repo)
	h.parse(ctx, repo, h.known.Versions)
	return err
}

// findVersions adds what the new commits bring in to h.known. If it is cut short, it keeps how far it came.
func (h *History) findVersions(ctx context.Context, repo git.History) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(stallTimeout, cancel)
	defer stalled.Stop()
	tips, err := repo.Tips(ctx)
	if err != nil {
		return err
	}
	tips = without(tips, h.known.Tips)
	if len(tips) == 0 {
		return nil
	}
	var read []string
	err = repo.EachVersion(ctx, tips, h.known.Tips, func(versions []git.Version, upTo string) {
		versions = slices.DeleteFunc(versions, func(v git.Version) bool { return !workspace.LikelyUserSecret(v.Path) })
		slices.Reverse(versions)
		versions = without(versions, h.known.Versions)
		h.known.Versions = prepend(versions, h.known.Versions, maxVersions)
		read = append(read, upTo)
		stalled.Reset(stallTimeout)
	})
	// A shallow repository can gain older commits while its tips stay the same.
	if repo.IsShallow() {
		return err
	}
	if err == nil {
		read = tips
	}
	h.known.Tips = prepend(read, h.known.Tips, maxKnownTips)
	return errors.Join(err, h.known.save(h.cache))
}

// parse tries again next time a version that it cannot read, which another root or a later fetch may have.
func (h *History) parse(ctx context.Context, repo git.History, versions []git.Version) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	versions = slices.DeleteFunc(slices.Clone(versions), func(v git.Version) bool { return h.parsed[v] })
	for batch := range slices.Chunk(versions, versionsPerRead) {
		contents, _ := repo.ReadVersions(ctx, batch, maxFileBytes)
		for _, version := range batch {
			if data, ok := contents[version]; ok {
				parseBytes(version.Path, data, h.found)
				h.parsed[version] = true
			}
		}
	}
}

// without gives the items that are not among the others, each once.
func without[T comparable](items, others []T) (rest []T) {
	seen := make(map[T]bool, len(others))
	for _, other := range others {
		seen[other] = true
	}
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			rest = append(rest, item)
		}
	}
	return rest
}

func prepend[T any](newer, older []T, limit int) []T {
	all := slices.Concat(newer, older)
	return all[:min(len(all), limit)]
}

// loadScanned takes a cache that is missing or damaged for an empty one.
func loadScanned(path string) (s scanned) {
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &s) != nil {
		return scanned{}
	}
	return s
}

func (s scanned) save(path string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

package checkpoint

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"hecate/backend/platform/fault"
	"hecate/backend/platform/fspath"
)

// A pack is one file that only grows, so that a checkpoint of any size costs one
// flush. It starts with the length that is known to be on disk. Each record is
// a kind, a length, a SHA-256 and the bytes.
type pack struct {
	file *os.File
	used *atomic.Int64 // by all packs

	mu           sync.Mutex
	size, synced int64
	index        map[key]span
	room         int64 // may be written before the disk's free space is measured again
	dropCause    error // why all that was not yet flushed has been dropped
	salvaged     bool  // every record has been checked since the pack was opened
	pinsLost     bool  // some of the damage may have been a pin
}

type key [sha256.Size]byte

func (k key) String() string { return hex.EncodeToString(k[:]) }

type span struct {
	offset int64
	length uint32
	kind   byte
}

func (s span) end() int64 { return s.offset + int64(s.length) }

const (
	packName   = "pack"
	folderName = "folder" // says, for people, whose store this is
	packHead   = 8
	recordHead = 1 + 4 + sha256.Size

	objectRecord = 'o'
	pinRecord    = 'p'

	maxRecord = math.MaxUint32
	// A content up to this size is handled in one piece.
	bufferedRecord = 1 << 20
	// Checkpoints leave the journal this much of the disk, or an eighth of a small one.
	journalReserve = 64 << 20
)

var errLost = fault.New(fault.Conflict,
	"A checkpoint is missing or damaged, so the files cannot be restored from it. Nothing was changed.").
	Try("Put the data directory's checkpoints folder back from a backup, or make the change by hand.")

// errSource marks a failure of what was to be stored, as against one of the store.
var errSource = errors.New("the file could not be read to its end")

func unreadablePack(err error) error {
	return fault.New(fault.Conflict, "The checkpoint store cannot be read: %w.", err).
		Try("Check the data directory's disk, and try again.")
}

func keyOf(hash string) (k key) {
	if len(hash) == hex.EncodedLen(len(k)) {
		_, _ = hex.Decode(k[:], []byte(hash)) // an invalid hash matches no record
	}
	return k
}

func openPack(dir, folder string, used *atomic.Int64) (*pack, error) {
	name := filepath.Join(dir, packName)
	_ = os.Remove(name + ".new") // left by a collection that was cut off
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = createPack(dir, folder)
	}
	if err != nil {
		return nil, err
	}
	p := &pack{file: file, used: used, size: packHead, index: map[key]span{}}
	if err := p.load(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return p, nil
}

func createPack(dir, folder string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, folderName), []byte(folder), 0o600); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, packName), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	syncFolder(dir)
	syncFolder(filepath.Dir(dir))
	return file, nil
}

// syncFolder makes a folder's new entries durable. Some systems cannot, and have no need to.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func (p *pack) intact() bool {
	named, err := os.Stat(p.file.Name())
	open, _ := p.file.Stat()
	return err == nil && p.dropCause == nil && os.SameFile(named, open) && named.Size() == p.size
}

// put stores bytes that it does not have yet. With a limit, it fails rather than grow all packs past that or use
// the journal's reserve on the disk. Zero is no limit.
func (p *pack) put(kind byte, data []byte, limit int64) (string, error) {
	k := key(sha256.Sum256(data))
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, have := p.index[k]; have {
		return k.String(), nil
	}
	if err := p.reserve(int64(len(data)), limit); err != nil {
		return "", err
	}
	if _, err := p.file.WriteAt(data, p.size+recordHead); err != nil {
		return "", p.dropUnflushed(unwritable(err))
	}
	return p.commit(kind, k, int64(len(data)))
}

// putFrom is put for the next size bytes of r, in bounded memory. If r fails or ends early, the error is errSource.
func (p *pack) putFrom(r io.Reader, size, limit int64) (string, error) {
	if size <= bufferedRecord {
		data := make([]byte, size)
		if _, err := io.ReadFull(r, data); err != nil {
			return "", fmt.Errorf("%w: %w", errSource, err)
		}
		return p.put(objectRecord, data, limit)
	}
	if source, ok := r.(io.ReadSeeker); ok { // what is stored already then needs no room
		k, err := hashAhead(source, size)
		if err != nil {
			return "", fmt.Errorf("%w: %w", errSource, err)
		}
		if _, have := p.find(k); have {
			return k.String(), nil
		}
	}
	return p.stream(objectRecord, r, size, limit)
}

// hashAhead hashes the next bytes of a source, and leaves it where it was.
func hashAhead(source io.ReadSeeker, size int64) (key, error) {
	sum := sha256.New()
	if _, err := io.CopyN(sum, source, size); err != nil {
		return key{}, err
	}
	_, err := source.Seek(-size, io.SeekCurrent)
	return key(sum.Sum(nil)), err
}

func (p *pack) stream(kind byte, r io.Reader, size, limit int64) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.reserve(size, limit); err != nil {
		return "", err
	}
	sum := sha256.New()
	buffer := make([]byte, min(size, bufferedRecord))
	for done := int64(0); done < size; {
		piece := buffer[:min(size-done, bufferedRecord)]
		if _, err := io.ReadFull(r, piece); err != nil {
			return "", errors.Join(fmt.Errorf("%w: %w", errSource, err), p.file.Truncate(p.size))
		}
		sum.Write(piece)
		if _, err := p.file.WriteAt(piece, p.size+recordHead+done); err != nil {
			return "", p.dropUnflushed(unwritable(err))
		}
		done += int64(len(piece))
	}
	k := key(sum.Sum(nil))
	if _, have := p.index[k]; have {
		return k.String(), p.file.Truncate(p.size)
	}
	return p.commit(kind, k, size)
}

// reserve checks that a record of this size may be added.
func (p *pack) reserve(size, limit int64) error {
	if size > maxRecord {
		return fault.New(fault.Conflict, "A file of %d MiB is too large for a checkpoint.", size>>20).
			Try("Copy it by hand.")
	}
	if limit == 0 {
		return nil
	}
	length := recordHead + size
	if p.used.Load()+length > limit {
		return p.dropUnflushed(
			fault.New(fault.Conflict, "Checkpoints have reached their limit of %d MiB of disk.", limit>>20).
				Try("Delete tasks that you no longer need."),
		)
	}
	if length > p.room {
		usable := usableSpace(filepath.Dir(p.file.Name()))
		if length > usable {
			return p.dropUnflushed(fault.New(fault.Conflict, "The data directory's disk has no room for a checkpoint.").
				Try("Free some space there, or delete tasks that you no longer need."))
		}
		p.room = min(usable, length+bufferedRecord)
	}
	p.room -= length
	return nil
}

// usableSpace is the free space of a folder's disk, less the journal's reserve. If it cannot be
// measured it is unlimited, and a write that does not fit fails by itself.
func usableSpace(dir string) int64 {
	free, total, err := fspath.DiskSpace(dir)
	if err != nil || total == 0 {
		return math.MaxInt64
	}
	return free - min(journalReserve, total/8)
}

// commit puts the header before bytes that have been written.
func (p *pack) commit(kind byte, k key, size int64) (string, error) {
	head := append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(size)), k[:]...)
	if _, err := p.file.WriteAt(head, p.size); err != nil {
		return "", p.dropUnflushed(unwritable(err))
	}
	p.index[k] = span{p.size + recordHead, uint32(size), kind}
	p.size += recordHead + size
	p.used.Add(recordHead + size)
	return k.String(), nil
}

// dropUnflushed truncates a checkpoint that did not fit. The pack is then no longer intact, so its next user
// reopens it and drops the scan caches.
func (p *pack) dropUnflushed(cause error) error {
	for k, at := range p.index {
		if at.end() > p.synced {
			delete(p.index, k)
		}
	}
	p.used.Add(p.synced - p.size)
	p.size = p.synced
	p.room = 0
	p.dropCause = cause
	if err := p.file.Truncate(p.size); err != nil {
		return errors.Join(cause, err)
	}
	return cause
}

func (p *pack) sync() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.synced == p.size {
		return nil
	}
	if err := p.file.Sync(); err != nil {
		return unwritable(err)
	}
	// If this write is lost, the next load only has more records to verify.
	if _, err := p.file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(p.size)), 0); err != nil {
		return unwritable(err)
	}
	p.synced = p.size
	return nil
}

package checkpoint

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"hecate/backend/fault"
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
}

type key [sha256.Size]byte

type span struct {
	offset int64
	length uint32
	kind   byte
}

const (
	packName   = "pack"
	folderName = "folder" // says, for people, whose store this is
	packHead   = 8
	recordHead = 1 + 4 + sha256.Size

	objectRecord = 'o'
	pinRecord    = 'p'
)

var errLost = fault.New(fault.Conflict, "A checkpoint is missing or damaged, so the files cannot be restored from it. Nothing was changed.").
	Try("Put the data directory's checkpoints folder back from a backup, or make the change by hand.")

func keyOf(hash string) (k key) {
	if len(hash) == hex.EncodedLen(len(k)) {
		_, _ = hex.Decode(k[:], []byte(hash)) // what is no hash names nothing
	}
	return k
}

func openPack(dir, folder string, used *atomic.Int64) (*pack, error) {
	name := filepath.Join(dir, packName)
	if _, err := os.Stat(name); err != nil {
		if err := cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, folderName), []byte(folder), 0o600),
			os.WriteFile(name, make([]byte, packHead), 0o600)); err != nil {
			return nil, err
		}
		syncFolder(dir)
		syncFolder(filepath.Dir(dir))
	}
	_ = os.Remove(name + ".new") // left by a collection that was cut off
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	p := &pack{file: file, used: used, size: packHead, index: map[key]span{}}
	if err := p.load(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return p, nil
}

// syncFolder makes a new name last. Some systems cannot, and have no need to.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}

// load reads the index, and drops what a crash left half written.
func (p *pack) load() error {
	info, err := p.file.Stat()
	if err != nil {
		return err
	}
	var head [recordHead]byte
	if _, err := p.file.ReadAt(head[:packHead], 0); err == nil {
		p.synced = int64(binary.BigEndian.Uint64(head[:]))
	}
	for p.size+recordHead <= info.Size() {
		if _, err := p.file.ReadAt(head[:], p.size); err != nil {
			return err
		}
		k, at := key(head[5:]), span{p.size + recordHead, binary.BigEndian.Uint32(head[1:]), head[0]}
		end := at.offset + int64(at.length)
		if end > info.Size() || (at.kind != objectRecord && at.kind != pinRecord) {
			break
		}
		if end > p.synced {
			if _, err := p.read(k, at); err != nil {
				break
			}
		}
		p.index[k], p.size = at, end
	}
	if p.size == info.Size() {
		return nil
	}
	p.synced = 0
	return cmp.Or(p.file.Truncate(p.size), p.sync())
}

func (p *pack) intact() bool {
	named, err := os.Stat(p.file.Name())
	open, _ := p.file.Stat()
	return err == nil && os.SameFile(named, open) && named.Size() == p.size
}

// put stores bytes that it does not have yet, unless that takes all packs past a limit. Zero is no limit.
func (p *pack) put(kind byte, data []byte, limit int64) (string, error) {
	k := key(sha256.Sum256(data))
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, have := p.index[k]; have {
		return hex.EncodeToString(k[:]), nil
	}
	length := int64(recordHead + len(data))
	if limit > 0 && p.used.Load()+length > limit {
		return "", fault.New(fault.Conflict, "Checkpoints have reached their limit of %d MiB of disk.", limit>>20).Try("Delete tasks that you no longer need.")
	}
	head := append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(data))), k[:]...)
	_, err := p.file.WriteAt(head, p.size)
	if err == nil {
		_, err = p.file.WriteAt(data, p.size+recordHead)
	}
	if err != nil {
		return "", unwritable(errors.Join(err, p.file.Truncate(p.size)))
	}
	p.index[k] = span{p.size + recordHead, uint32(len(data)), kind}
	p.size += length
	p.used.Add(length)
	return hex.EncodeToString(k[:]), nil
}

func (p *pack) get(hash string) ([]byte, error) {
	k := keyOf(hash)
	at, have := p.index[k]
	if !have {
		return nil, errLost
	}
	data, err := p.read(k, at)
	if err != nil {
		delete(p.index, k) // so that the same bytes can be stored again
	}
	return data, err
}

func (p *pack) read(k key, at span) ([]byte, error) {
	data := make([]byte, at.length)
	if _, err := p.file.ReadAt(data, at.offset); err != nil || sha256.Sum256(data) != k {
		return nil, errLost
	}
	return data, nil
}

func (p *pack) sync() error {
	if p.synced == p.size {
		return nil
	}
	err := p.file.Sync()
	if err == nil {
		// If this is lost, the next load only checks more.
		_, err = p.file.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(p.size)), 0)
	}
	if err != nil {
		return unwritable(err)
	}
	p.synced = p.size
	return nil
}

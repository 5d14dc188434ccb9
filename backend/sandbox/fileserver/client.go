package fileserver

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"
)

// maxResponseBytes has room for the largest file and the longest listing that a tool asks for.
const maxResponseBytes = 128 << 20

// ErrEnded means that the server no longer answers.
var ErrEnded = errors.New("the program that reads files in the sandbox has ended")

// A File is an fs.FileInfo that can be sent. It has no time.
type File struct {
	Base  string
	Bytes int64
	Bits  fs.FileMode
}

func describe(info fs.FileInfo) File { return File{info.Name(), info.Size(), info.Mode()} }

func (f File) Name() string      { return f.Base }
func (f File) Size() int64       { return f.Bytes }
func (f File) Mode() fs.FileMode { return f.Bits }
func (f File) IsDir() bool       { return f.Bits.IsDir() }
func (File) ModTime() time.Time  { return time.Time{} }
func (File) Sys() any            { return nil }

// A Client talks to one server. It is safe for concurrent use.
type Client struct {
	mu        sync.Mutex
	requests  *gob.Encoder
	responses *gob.Decoder
	room      *io.LimitedReader
}

// NewClient takes a server's input and output.
func NewClient(input io.Writer, output io.Reader) *Client {
	room := &io.LimitedReader{R: output}
	return &Client{requests: gob.NewEncoder(input), responses: gob.NewDecoder(room), room: room}
}

func (c *Client) ask(r request) (answer response, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.room.N = maxResponseBytes
	err = c.requests.Encode(r)
	if err == nil {
		err = c.responses.Decode(&answer)
	}
	switch {
	case err != nil:
		return response{}, fmt.Errorf("%w (%s)", ErrEnded, err.Error())
	case answer.Errno != 0:
		return response{}, answer.Errno
	case answer.Error != "":
		return response{}, errors.New(answer.Error)
	}
	return answer, nil
}

// Stat follows links, and gives the real path too. A path may start with ~, which is the commands' home.
func (c *Client) Stat(path string) (real string, file File, err error) {
	answer, err := c.ask(request{Op: opStat, Path: path})
	return answer.Path, answer.File, err
}

// List gives up to limit entries of a folder, sorted by name, and whether there are more.
func (c *Client) List(path string, limit int) (entries []fs.DirEntry, more bool, err error) {
	answer, err := c.ask(request{Op: opList, Path: path, Limit: int64(limit)})
	for _, file := range answer.Entries[:min(len(answer.Entries), limit)] {
		entries = append(entries, fs.FileInfoToDirEntry(file))
	}
	return entries, len(answer.Entries) > limit, err
}

// Read describes a file, and gives its content if it is a regular one of at most limit bytes.
func (c *Client) Read(path string, limit int64) (File, []byte, error) {
	answer, err := c.ask(request{Op: opRead, Path: path, Limit: limit})
	return answer.File, answer.Data, err
}

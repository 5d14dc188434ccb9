// Package fileserver reads files as a sandbox's commands would. The server is Hecate's own program, run in the
// sandbox as a command is, so the system decides what it can open and no second set of rules can disagree.
// It writes nothing. A command could tamper with it, so the client bounds what it accepts.
package fileserver

import (
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Role is the argument that makes the program a server.
const Role = "--sandbox-files"

type operation int

const (
	opStat operation = iota + 1
	opList
	opRead
)

type request struct {
	Op    operation
	Path  string
	Limit int64 // entries or bytes
}

type response struct {
	Errno   syscall.Errno
	Error   string // a failure that has no number
	Path    string
	File    File
	Entries []File
	Data    []byte
}

// Main never returns in a process that was started as a server.
func Main() {
	if len(os.Args) != 2 || os.Args[1] != Role {
		return
	}
	serve(os.Stdin, os.Stdout)
	syscall.Exit(0) // os.Exit lingers for a second under the race detector.
}

func serve(in io.Reader, out io.Writer) {
	requests, responses := gob.NewDecoder(in), gob.NewEncoder(out)
	for {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		answer, err := r.perform()
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			answer = response{Errno: errno}
		} else if err != nil {
			answer = response{Error: err.Error()}
		}
		if responses.Encode(answer) != nil {
			return
		}
	}
}

func (r request) perform() (response, error) {
	switch r.Op {
	case opList:
		return list(r.Path, r.Limit)
	case opRead:
		return read(r.Path, r.Limit)
	}
	return stat(r.Path)
}

func stat(path string) (response, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = os.Getenv("HOME") + path[1:]
	}
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return response{}, err
	}
	info, err := os.Lstat(real)
	if err != nil {
		return response{}, err
	}
	return response{Path: real, File: describe(info)}, nil
}

// open does not wait for the other end of a FIFO.
func open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) //nolint:gosec // the sandbox confines it
}

func list(path string, limit int64) (answer response, err error) {
	dir, err := open(path)
	if err != nil {
		return answer, err
	}
	defer dir.Close()
	infos, err := dir.Readdir(int(limit) + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return answer, err
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	for _, info := range infos {
		answer.Entries = append(answer.Entries, describe(info))
	}
	return answer, nil
}

func read(path string, limit int64) (answer response, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return answer, err
	}
	answer.File = describe(info)
	if !info.Mode().IsRegular() || info.Size() > limit {
		return answer, nil
	}
	file, err := open(path)
	if err != nil {
		return answer, err
	}
	defer file.Close()
	// A log that is still growing is read as far as it went just now.
	answer.Data, err = io.ReadAll(io.LimitReader(file, info.Size()))
	return answer, err
}

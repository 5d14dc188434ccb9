package helper

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
)

const (
	// maxMessage is above the kernel's usual limit on a command line.
	maxMessage = 16 << 20
	maxFiles   = 3
)

// A channel carries JSON messages, with open files, between Hecate and a helper.
// Each message follows its length, and the files travel with the length.
type channel struct{ *net.UnixConn }

// newChannel returns one end, and the other as a file to hand to a process.
func newChannel() (channel, *os.File, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return channel{}, nil, err
	}
	far := os.NewFile(uintptr(pair[1]), "channel")
	near, err := openChannel(os.NewFile(uintptr(pair[0]), "channel"))
	if err != nil {
		far.Close()
		return channel{}, nil, err
	}
	return near, far, nil
}

// openChannel consumes file.
func openChannel(file *os.File) (channel, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return channel{}, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return channel{}, errors.New("not a Unix socket")
	}
	return channel{unix}, nil
}

func (c channel) send(message any, files ...*os.File) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	descriptors := make([]int, len(files))
	for i, file := range files {
		// Fd also puts a pipe in blocking mode, which programs expect.
		descriptors[i] = int(file.Fd())
	}
	length := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	if _, _, err := c.WriteMsgUnix(length, syscall.UnixRights(descriptors...), nil); err != nil {
		return err
	}
	_, err = c.Write(body)
	return err
}

// receive reads a message that comes with one of these numbers of files.
func (c channel) receive(message any, want ...int) ([]*os.File, error) {
	length := make([]byte, 4)
	rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsSize, _, _, err := c.ReadMsgUnix(length, rights)
	if err != nil {
		return nil, err
	}
	files := filesIn(rights[:rightsSize])
	size := binary.BigEndian.Uint32(length)
	if n != len(length) || size > maxMessage || !slices.Contains(want, len(files)) {
		closeAll(files)
		return nil, fmt.Errorf("malformed message of %d bytes and %d files", size, len(files))
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(c, body); err != nil {
		closeAll(files)
		return nil, err
	}
	if err := json.Unmarshal(body, message); err != nil {
		closeAll(files)
		return nil, err
	}
	return files, nil
}

// filesIn skips what it cannot parse; the caller then misses a file.
func filesIn(rights []byte) (files []*os.File) {
	messages, _ := syscall.ParseSocketControlMessage(rights)
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message)
		for _, fd := range descriptors {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

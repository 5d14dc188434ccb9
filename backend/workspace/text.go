package workspace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrBinary means that a file holds something other than text.
var ErrBinary = errors.New("is not a text file: it holds NUL bytes, or broken UTF-16")

// sniffBytes is how far into a file a NUL makes it binary. Git looks as far.
const sniffBytes = 8000

const byteOrderMark = "\ufeff"

type charset int

const (
	charsetUTF8 charset = iota
	charsetUTF16LE
	charsetUTF16BE
	charsetWindows1252
)

// Encoding is how a file stores its text. The zero value is plain UTF-8.
type Encoding struct {
	charset charset
	marked  bool // starts with a byte order mark
	bareCR  bool // lines end as on the classic Mac OS
}

// Decode gives a file's text, from which Encode restores the very same bytes.
// A file that is UTF-8 but for some stray bytes keeps them; see Legible. Any
// other 8-bit file is taken as Windows-1252, which garbles other code pages to
// the eye but loses none of their bytes.
func Decode(data []byte) (string, Encoding, error) {
	e := Encoding{charset: detect(data)}
	var text string
	switch e.charset {
	case charsetUTF8:
		text = string(data)
	case charsetWindows1252:
		var out strings.Builder
		for _, b := range data {
			out.WriteRune(windows1252(b))
		}
		text = out.String()
	default:
		units := make([]uint16, len(data)/2)
		if _, err := binary.Decode(data, e.order(), units); err != nil {
			return "", e, ErrBinary
		}
		text = string(utf16.Decode(units))
		if again, _ := e.Encode(text); !bytes.Equal(again, data) {
			return "", e, ErrBinary
		}
	}
	if strings.Contains(text[:min(len(text), sniffBytes)], "\x00") {
		return "", e, ErrBinary
	}
	text, e.marked = strings.CutPrefix(text, byteOrderMark)
	if e.bareCR = !strings.Contains(text, "\n") && strings.Contains(text, "\r"); e.bareCR {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return text, e, nil
}

func detect(data []byte) charset {
	head := data[:min(len(data), sniffBytes)]
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return charsetUTF16LE
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return charsetUTF16BE
	case bytes.IndexByte(head, 0) >= 0:
		return unmarkedUTF16(head)
	case utf8.Valid(data):
		return charsetUTF8
	}
	for len(data) > 0 {
		_, size := utf8.DecodeRune(data)
		if size > 1 {
			return charsetUTF8
		}
		data = data[size:]
	}
	return charsetWindows1252
}

// unmarkedUTF16 knows UTF-16 without a mark by its being mostly printable ASCII.
func unmarkedUTF16(head []byte) charset {
	printable := func(b byte) bool { return b >= ' ' && b < 0x7f || b == '\n' || b == '\r' || b == '\t' }
	little, big := 0, 0
	for i := 0; i+1 < len(head); i += 2 {
		if head[i+1] == 0 && printable(head[i]) {
			little++
		} else if head[i] == 0 && printable(head[i+1]) {
			big++
		}
	}
	switch most := max(len(head)*3/8, 1); {
	case little > most:
		return charsetUTF16LE
	case big > most:
		return charsetUTF16BE
	}
	return charsetUTF8
}

func (e Encoding) order() binary.ByteOrder {
	if e.charset == charsetUTF16BE {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// Encode stores text the way the file was stored. It fails rather than write a
// stand-in for a character that the encoding lacks.
func (e Encoding) Encode(text string) ([]byte, error) {
	if e.bareCR {
		text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	}
	if e.marked {
		text = byteOrderMark + text
	}
	out := make([]byte, 0, len(text))
	switch e.charset {
	case charsetUTF8:
		return append(out, text...), nil
	case charsetWindows1252:
		for _, c := range text {
			b, ok := charmap.Windows1252.EncodeRune(c)
			if !ok {
				if b = byte(c); windows1252(b) != c {
					return nil, fmt.Errorf("is not UTF-8, and its encoding (taken to be Windows-1252) has no %q", c)
				}
			}
			out = append(out, b)
		}
		return out, nil
	default:
		return binary.Append(out, e.order(), utf16.Encode([]rune(text)))
	}
}

// windows1252 gives the five unassigned bytes their own code points, so that they survive.
func windows1252(b byte) rune {
	if c := charmap.Windows1252.DecodeByte(b); c != utf8.RuneError {
		return c
	}
	return rune(b)
}

// Legible makes text valid UTF-8 by reading each stray byte as Windows-1252.
func Legible(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if c == utf8.RuneError && size == 1 {
			c = windows1252(text[0])
		}
		out.WriteRune(c)
		text = text[size:]
	}
	return out.String()
}

// Text gives a file's content as valid UTF-8, for reading only. The usual file
// needs no change, and is not copied.
func Text(data []byte) ([]byte, error) {
	head := data[:min(len(data), sniffBytes)]
	if bytes.IndexByte(head, 0) < 0 && bytes.IndexByte(head, '\n') >= 0 && utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
	}
	if detect(head) == charsetUTF8 && bytes.IndexByte(head, 0) >= 0 {
		return nil, ErrBinary
	}
	text, _, err := Decode(data)
	return []byte(Legible(text)), err
}

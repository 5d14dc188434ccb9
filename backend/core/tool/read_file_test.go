package tool

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"hecate/backend/core/run"
	"hecate/backend/sandbox"
	"hecate/backend/testkit/test"
)

func TestAnImageIsReadAsAnImage(t *testing.T) {
	var picture bytes.Buffer
	test.OK(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 3, 2))))
	b := newRig(t, files{"shot": picture.String(), "broken.png": "\x89PNG\x00\x00"})
	result := b.call(run.Succeeded, "read_file", args{"path": "shot"}, "PNG image, 3 × 2")
	test.Equal(t, "the image", len(result.Images) == 1 && bytes.Equal(result.Images[0].Data, picture.Bytes()), true)
	b.call(run.Errored, "read_file", args{"path": "broken.png"})
}

func TestLineNumbersDoNotUnmaskASecretOfSeveralLines(t *testing.T) {
	const key = "first-half-of-it\nsecond-half-of-it"
	b := newRig(t, files{"out": "a\r\nk=" + strings.ReplaceAll(key, "\n", "\r\n") + ";\r\nb\r\n" + key + "\nc\n"})
	b.env.Secrets = new(sandbox.Secrets)
	b.env.Secrets.Add("KEY", key)
	shown, _, _ := strings.Cut(
		b.call(run.Succeeded, "read_file", args{"path": "out"}).Masked(b.env.Secrets).Text,
		"[Secret",
	)
	test.Equal(t, "text", shown, "1\ta\n2\tk=[secret:KEY];\n4\tb\n5\t[secret:KEY]\n7\tc\n")
}

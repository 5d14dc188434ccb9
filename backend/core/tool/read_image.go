package tool

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // the formats that a model can be shown
	_ "image/jpeg"
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp" // as above

	"hecate/backend/files/workspace"
	"hecate/backend/model/llm"
)

// maxImageBytes bounds what one read adds to the journal. The provider layer scales an image down for the model,
// or says that the model takes none.
const maxImageBytes = 16 << 20

// imageResult gives a file as an image, if it is one.
func imageResult(name string, data []byte) (result Result, isImage bool) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Result{}, false
	}
	if len(data) > maxImageBytes {
		return failed(fmt.Errorf("%s: the image %w: %d bytes, and the limit is %d; make a smaller copy with a command",
			quoted(name), workspace.ErrTooLarge, len(data), maxImageBytes)), true
	}
	summary := fmt.Sprintf("%s image, %d × %d", strings.ToUpper(format), size.Width, size.Height)
	result = succeeded(summary, withNote("", "%s, %s.", summary, count(len(data), "byte", "bytes")))
	result.Images = []llm.Image{{Data: data}}
	return result, true
}

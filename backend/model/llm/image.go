package llm

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // for image.Decode
)

// These are the lowest of the vendors' limits, so an image suits them all.
const (
	maxImageEdge  = 2000
	maxImageBytes = 3_000_000 // 4 MB in base64
	// maxImagePixels bounds the memory that decoding takes.
	maxImagePixels = 50_000_000
)

// usualImageTokens stands for an image whose size is not known.
const usualImageTokens = 1600

const takesNoImages = "this model takes no images"

func imageNote(problem string) string { return "[An image was left out: " + problem + ".]" }

// preparedImage is an image that a server will take: a PNG or a JPEG within the limits, or an address.
type preparedImage struct {
	mediaType, url string
	data           []byte
}

func (p preparedImage) address() string {
	if p.url != "" {
		return p.url
	}
	return "data:" + p.mediaType + ";base64," + base64.StdEncoding.EncodeToString(p.data)
}

func (e *encoding) prepareImage(i Image, role Role, index int) (p preparedImage, problem string) {
	switch {
	case e.textOnly:
		return p, takesNoImages
	case role == Assistant:
		return p, "only a user's message or a tool's result can hold one"
	case index < e.history.stale.images:
		return p, "the model's server refused it"
	case len(i.Data) > 0 || i.URL == "":
		return fitImage(i.Data)
	case e.protocol == Ollama:
		return p, "Ollama does not fetch images from an address"
	}
	return preparedImage{url: i.URL}, ""
}

// fitImage converts and shrinks an image until any server accepts it, or says why it cannot.
func fitImage(data []byte) (p preparedImage, problem string) {
	const unreadable = "it is damaged, or is not a PNG, JPEG, GIF or WebP file"
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || size.Width < 1 || size.Height < 1 {
		return p, unreadable
	}
	if int64(size.Width) > maxImagePixels/int64(size.Height) {
		return p, "it has more than 50 million pixels"
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return p, unreadable
	}
	if (format == "png" || format == "jpeg") && len(data) <= maxImageBytes &&
		max(size.Width, size.Height) <= maxImageEdge {
		return preparedImage{mediaType: "image/" + format, data: data}, ""
	}
	var out bytes.Buffer
	decoded = shrink(decoded, maxImageEdge)
	// PNG keeps the text of a screenshot sharp.
	if format != "jpeg" && (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, decoded) == nil &&
		out.Len() <= maxImageBytes {
		return preparedImage{mediaType: "image/png", data: out.Bytes()}, ""
	}
	for edge := maxImageEdge; ; edge = edge * 3 / 4 {
		out.Reset()
		if jpeg.Encode(&out, onWhite(shrink(decoded, edge)), &jpeg.Options{Quality: 85}) != nil {
			return p, unreadable
		}
		if out.Len() <= maxImageBytes {
			return preparedImage{mediaType: "image/jpeg", data: out.Bytes()}, ""
		}
	}
}

// shrink halves the size at most in each pass, so that every pixel counts without a wide filter's memory.
func shrink(from image.Image, edge int) image.Image {
	size := from.Bounds().Size()
	long := max(size.X, size.Y)
	for now := long; now > edge; {
		now = max(edge, now/2)
		to := image.NewRGBA(image.Rect(0, 0, max(1, size.X*now/long), max(1, size.Y*now/long)))
		draw.ApproxBiLinear.Scale(to, to.Bounds(), from, from.Bounds(), draw.Src, nil)
		from = to
	}
	return from
}

// onWhite keeps what is transparent from turning black in a JPEG.
func onWhite(from image.Image) image.Image {
	to := image.NewRGBA(from.Bounds())
	draw.Draw(to, to.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(to, to.Bounds(), from, from.Bounds().Min, draw.Over)
	return to
}

// tokens estimates from the area as sent, at Anthropic's rate. The file's size is irrelevant.
func (i Image) tokens() int64 {
	const pixelsPerToken, least = 750, 85
	size, _, err := image.DecodeConfig(bytes.NewReader(i.Data))
	if err != nil {
		return usualImageTokens
	}
	scale := min(1, maxImageEdge/float64(max(size.Width, size.Height, 1)))
	return max(least, int64(float64(size.Width)*scale*float64(size.Height)*scale/pixelsPerToken))
}

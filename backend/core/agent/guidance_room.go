package agent

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"

	"hecate/backend/core/run"
	"hecate/backend/platform/snip"
)

// MaxGuidanceBytes bounds the instruction files of a conversation, together.
const MaxGuidanceBytes = 64 << 10

const (
	// leastCutBytes is the shortest start of a file that is worth giving.
	leastCutBytes = 400
	// When files are cut, each may still take this part of the room, so that many files do not all become stumps.
	leastShareOfRoom = 32
	// An AGENTS.md or a CLAUDE.md may take this many times the share of an import or a rule.
	mainFileWeight  = 4
	maxLeftOutBytes = 1 << 10

	noRoomNotice = " did not fit beside the other instructions, so the model is given only its name."
)

// guidanceRoom is MaxGuidanceBytes, or a tenth of the model's window if that is less.
func (p *prompter) guidanceRoom(ctx context.Context) int {
	if window := p.window(ctx); window > 0 {
		return min(window*bytesPerToken/10, MaxGuidanceBytes)
	}
	return MaxGuidanceBytes
}

func isGuidance(layer run.Layer) bool { return layer.Digest != "" }

func guidanceBytes(layers []run.Layer) (size int) {
	for _, layer := range layers {
		if isGuidance(layer) {
			size += len(layer.Text)
		}
	}
	return size
}

func weight(layer run.Layer) int {
	name := path.Base(layer.Source)
	if strings.HasPrefix(name, "AGENTS.") || strings.HasPrefix(name, "CLAUDE.") {
		return mainFileWeight
	}
	return 1
}

// fitGuidance cuts the instruction files among layers to room, the longest first, so that one
// cannot crowd out the rest. It gives the indexes of those of which only the name is left.
func fitGuidance(layers []run.Layer, room int) (leftOut []int) {
	if guidanceBytes(layers) <= room {
		return nil
	}
	var own, repository []int
	for i, layer := range layers {
		if layer.Kind == run.UserLayer {
			own = append(own, i)
		} else if isGuidance(layer) {
			repository = append(repository, i)
		}
	}
	files := slices.Concat(repository, own)
	share := sort.Search(max(room, 0), func(limit int) bool {
		size := 0
		for _, i := range files {
			size += min(len(layers[i].Text), (limit+1)*weight(layers[i]))
		}
		return size > room
	})
	share = max(share, room/leastShareOfRoom, leastCutBytes)
	for _, i := range files {
		layer, limit := &layers[i], min(share*weight(layers[i]), room)
		mark := "\n\n[The rest did not fit here. Read " + layer.Source + " for it.]"
		switch {
		case len(layer.Text) <= limit:
		case limit >= max(leastCutBytes, 2*len(mark)):
			layer.Text, layer.Truncated = snip.Head(layer.Text, limit-len(mark))+mark, true
		default:
			layer.Text = "[The instructions in " + layer.Source + " did not fit here. Read the file.]"
			layer.Truncated = false
			leftOut = append(leftOut, i)
			continue
		}
		room -= len(layer.Text)
	}
	return leftOut
}

// FitPrompt brings the instruction files of a system prompt within room.
// Those that have no place are named in one layer, and in the notice for the user.
func FitPrompt(layers []run.Layer, room int) (fitted []run.Layer, notice string) {
	fitted = slices.Clone(layers)
	leftOut := fitGuidance(fitted, room)
	if len(leftOut) == 0 {
		return fitted, ""
	}
	slices.Sort(leftOut)
	var names []string
	for _, i := range slices.Backward(leftOut) {
		names = slices.Insert(names, 0, fitted[i].Source)
		fitted = slices.Delete(fitted, i, i+1)
	}
	list := run.Clip(strings.Join(names, ", "), maxLeftOutBytes)
	text := fmt.Sprintf("[These files of instructions did not fit here. Read those that bear on your work: %s]", list)
	fitted = slices.Insert(fitted, leftOut[0], run.Layer{Kind: run.WorkspaceLayer, Text: text})
	return fitted, fmt.Sprintf("Instructions may take %d KiB with this model, so it is given only the names of %s: %s",
		(room+512)>>10, run.FileCount(len(names)), list)
}

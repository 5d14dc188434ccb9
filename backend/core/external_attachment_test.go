package core_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/backend/core/attachment"
	"hecate/backend/core/run"
	"hecate/backend/feature/chat"
	"hecate/backend/platform/fault"
	"hecate/backend/testkit/test"
)

func TestAFileThatDoesNotFitIsStagedForOneTurnAndLeavesNoTrace(t *testing.T) {
	p := newPeerRig(t, `{"hello": {"agentCapabilities": {"promptCapabilities": {"embeddedContext": true}}}, "turns": {
		"Read": [{"request": "fs/read_text_file", "params": {"path": "$link", "limit": 1}}, {"request": "fs/write_text_file", "params": {"path": "$link", "content": ""}},
			{"spell": "It is at $link"}, {"ask": {"toolCallId": "c", "kind": "execute", "rawInput": {"command": "head $link"}},
				"result": {"content": [{"type": "content", "content": {"type": "text", "text": "confidential"}}]}}],
		"Again": [{"request": "fs/read_text_file", "params": {"path": "$link"}}, {"say": "It was at $link"}]}}`)
	keeper := p.Attachments
	// The second is under the budget as it is, and over it once its quotes are escaped.
	files := []run.Attachment{test.Must(keeper.Add(p.chat.ID, "small.txt", []byte("confidential"))),
		test.Must(keeper.Add(p.chat.ID, "large.txt", []byte("confidential\n"+strings.Repeat(`"`, 400<<10))))}
	r := test.Must(p.try(chat.NewMessage{Content: "Read", AttachmentIDs: []string{files[0].ID, files[1].ID}}))
	approval := p.asking(r, 1)[0]
	staged := test.Must(filepath.Glob(filepath.Join(p.Config.DataDir, "staged", "*", "*", "*")))[0]
	p.same(
		test.Must(os.Stat(staged)).Mode().Perm()|test.Must(os.Stat(filepath.Dir(staged))).Mode().Perm()&0o277,
		os.FileMode(0o400),
	)
	p.answer(approval, "approve", "")
	p.has(p.story(p.ended(r)), "It is at [attachments]/1-large.txt", "head [attachments]/1-large.txt")
	p.has(string(p.heard("session/prompt")[0].Params), `"text":"confidential"`, "small.txt", "resource_link")
	if _, err := os.Stat(filepath.Dir(staged)); err == nil {
		t.Fatal("the copy is still there")
	}

	r = p.turn("Again")
	p.has(p.replies(), `{"content":"confidential\n"}`, "escapes", "selected", "escapes")
	for _, fact := range p.Facts(r) {
		public, private, _ := run.Encode(fact)
		if text := string(
			public,
		) + string(
			private,
		); strings.Contains(text, filepath.Base(filepath.Dir(staged))) ||
			strings.Contains(text, "confidential") {
			t.Fatalf("the journal holds %s", test.Must(json.Marshal(text)))
		}
	}
}

func TestOnlyTwoExternalTurnsHaveFilesAtOnce(t *testing.T) {
	p := newPeerRig(t, `{"turns": {"Read": [`+touching("a")+`]}}`)
	keeper := p.Attachments
	draft := func() attachment.Message {
		p.newChat()
		return attachment.Message{
			ChatID:   p.chat.ID,
			External: true,
			IDs:      []string{test.Must(keeper.Add(p.chat.ID, "a.txt", []byte("text"))).ID},
		}
	}
	admit := func(m attachment.Message, start bool) (r run.Run, err error) {
		if start {
			p.chat.ID = m.ChatID
			return p.try(chat.NewMessage{Content: "Read", AttachmentIDs: m.IDs})
		}
		_, release, err := keeper.Admit(t.Context(), m)
		release()
		return r, err
	}
	test.Must(admit(draft(), false)) // a message that is refused later gives its place back
	first, _ := test.Must(admit(draft(), true)), test.Must(admit(draft(), true))
	third := draft()
	_, err := admit(third, false)
	p.same(fault.Is(err, fault.Saturated), true)
	test.Must(admit(attachment.Message{ChatID: third.ChatID, External: true}, false))
	p.answer(p.asking(first, 1)[0], "reject", "")
	p.ended(first)
	test.Must(admit(third, false))
}

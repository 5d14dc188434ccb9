package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"modernc.org/sqlite"
)

// IsUnspacedScript reports whether a character is of a script that puts no spaces between its words.
// The index takes each as a word, so that a search finds any run of them.
func IsUnspacedScript(r rune) bool {
	return r > unicode.MaxLatin1 &&
		(r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
			unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func spaced(text string) string {
	var out strings.Builder
	for _, r := range text {
		if IsUnspacedScript(r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func init() {
	sqlite.MustRegisterDeterministicScalarFunction(
		"spaced",
		1,
		func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			text, _ := args[0].(string)
			return spaced(text), nil
		},
	)
}

// indexBatch is how many entries one write looks at, so that no run waits long behind the index.
const indexBatch = 1000

// entryText is the prose of an entry that the index takes.
const entryText = "iif(e.type = 'assistant.text_complete', e.public ->> 'text', e.private ->> '$')"

// index adds what the writer has not got to yet.
func (s *Store) index(ctx context.Context) error {
	for {
		var behind bool
		err := s.scanInto(
			ctx,
			`SELECT entry < (SELECT coalesce(max(sequence), 0) FROM entries)
				OR task < (SELECT coalesce(max(key), 0) FROM tasks) FROM searched`,
			&behind,
		)
		if err != nil || !behind {
			return err
		}
		if err := s.write(Buffered, (*tx).index); err != nil {
			return err
		}
	}
}

// index adds one batch.
func (t *tx) index() error {
	const upTo = `(SELECT max(sequence) FROM
		(SELECT sequence FROM entries WHERE sequence > (SELECT entry FROM searched) ORDER BY sequence LIMIT ?1))`
	for _, statement := range []string{
		`INSERT OR REPLACE INTO search (rowid, text) SELECT e.sequence, spaced(` + entryText + `) FROM entries e
			WHERE e.sequence > (SELECT entry FROM searched) AND e.sequence <= ` + upTo + `
			AND e.type IN ('user.message', 'user.steered', 'assistant.text_complete')
				AND e.public ->> 'by_runtime' IS NULL`,
		`INSERT OR REPLACE INTO search (rowid, text) SELECT -2 * key, spaced(doc ->> 'title') FROM tasks
			WHERE key > (SELECT task FROM searched) AND key <= (SELECT task FROM searched) + ?1
				AND doc ->> 'origin_id' IS NULL`,
		"UPDATE searched SET entry = coalesce(" + upTo + ", entry), " +
			"task = max(task, min(task + ?1, (SELECT coalesce(max(key), 0) FROM tasks)))",
	} {
		if _, err := t.exec(statement, indexBatch); err != nil {
			return err
		}
	}
	return nil
}

// Match is a title, a prompt or an answer that has the words.
type Match struct {
	ChatID   string    `json:"chat_id,omitempty" doc:"Absent for a task that is no part of a chat."`
	TaskID   string    `json:"task_id,omitempty"`
	RunID    string    `json:"run_id,omitempty"`
	Title    string    `json:"title"`
	Archived bool      `json:"archived,omitempty"`
	In       string    `json:"found_in" enum:"title,prompt,answer"`
	Sequence int64     `json:"sequence,omitempty" doc:"Pass it to the chat's timeline as from_sequence."`
	At       time.Time `json:"occurred_at"`
	Text     string    `json:"-"`
}

const (
	// No search wants more than 200, so only that many of the newest chats are sorted.
	matchChatTitles = `SELECT c.id, '', '', c.doc ->> 'title', c.archived, 'title', 0, c.active_at, c.doc ->> 'title'
		FROM chats c WHERE c.key IN (SELECT (-rowid - 1) / 2 FROM search WHERE search MATCH ?1 AND rowid < 0
			AND rowid % 2 <> 0 ORDER BY rowid LIMIT 200)
		ORDER BY c.active_at DESC`
	matchTaskTitles = `SELECT '', t.id, '', t.doc ->> 'title', 0, 'title', 0,
		unixepoch(t.doc ->> 'created_at') * 1000000, t.doc ->> 'title'
		FROM search CROSS JOIN tasks t ON t.key = -search.rowid / 2 WHERE search MATCH ?1 AND search.rowid < 0
			AND search.rowid % 2 = 0 ORDER BY search.rowid`
	matchEntries = `SELECT coalesce(c.id, ''), t.id, r.id, coalesce(t.doc ->> 'title', ''), coalesce(c.archived, 0),
			iif(e.type = 'assistant.text_complete', 'answer', 'prompt'), e.sequence, e.at, ` + entryText + `
		FROM search CROSS JOIN entries e ON e.sequence = search.rowid JOIN runs r ON r.key = e.run
			JOIN tasks t ON t.key = r.task LEFT JOIN chats c ON c.key = r.chat
		WHERE search MATCH ?1 AND `
	anywhere = "search.rowid > 0 ORDER BY search.rowid DESC"
	inChat   = `+e.run IN (SELECT key FROM runs WHERE chat = (SELECT key FROM chats WHERE id = ?2))
		AND search.rowid >= (SELECT min(sequence) FROM entries
			WHERE run = (SELECT min(key) FROM runs WHERE chat = (SELECT key FROM chats WHERE id = ?2)))
		AND search.rowid <= (SELECT max(sequence) FROM entries
			WHERE run = (SELECT max(key) FROM runs WHERE chat = (SELECT key FROM chats WHERE id = ?2)))
		ORDER BY search.rowid DESC`
)

var errEnough = errors.New("enough")

// IndexedLetters is the longest beginning of a word that has an index.
// A longer one would cost a read of all its matches.
const IndexedLetters = 31

// Search passes to take the titles, and then the messages from the newest back, that have
// a word beginning with each of these, as far as IndexedLetters, until take wants no more.
// With a chat's id, it looks only at that chat's messages.
func (s *Store) Search(ctx context.Context, words []string, chatID string, take func(Match) (more bool)) error {
	// On a full disk, what is indexed already can still be found.
	if err := s.index(ctx); err != nil && s.trouble.Load() == nil {
		return err
	}
	var phrases []string
	for _, word := range words {
		word = fmt.Sprintf("%.*s", IndexedLetters, word)
		phrases = append(phrases, `"`+strings.ReplaceAll(spaced(word), `"`, `""`)+`"*`) // quoted, so never an operator
	}
	enough := false
	find := func(query string, args ...any) error {
		if enough {
			return nil
		}
		err := s.scan(ctx, query, append([]any{strings.Join(phrases, " ")}, args...), func(rows *sql.Rows) error {
			var m Match
			var at int64
			err := rows.Scan(&m.ChatID, &m.TaskID, &m.RunID, &m.Title, &m.Archived, &m.In, &m.Sequence, &at, &m.Text)
			if err != nil {
				return err
			}
			m.At = time.UnixMicro(at).UTC()
			enough = !take(m)
			if enough {
				return errEnough
			}
			return nil
		})
		if enough {
			return nil
		}
		return err
	}
	if chatID != "" {
		return find(matchEntries+inChat, chatID)
	}
	return errors.Join(find(matchChatTitles), find(matchTaskTitles), find(matchEntries+anywhere))
}

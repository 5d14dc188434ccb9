package bridge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"hecate/backend/api/client"
	"hecate/backend/core/engine"
	"hecate/backend/core/run"
	"hecate/backend/platform/fault"
)

// question is an approval that the editor has been asked about. It may be answered in the app first.
type question struct {
	id           string
	path         string
	query        *run.Query // set if the agent asks for a text answer
	fromSubagent bool       // so no item of the turn says when it has been answered
	offers       []client.Offer
	wantsAccess  bool
	toolCallID   string // the tool call that carries it
	cancel       context.CancelFunc
	choice       chan acp.PermissionOptionId // empty if the editor gave none
}

const (
	approve    acp.PermissionOptionId = "approve"
	decline    acp.PermissionOptionId = "decline"
	reject     acp.PermissionOptionId = "reject"
	textPrefix acp.PermissionOptionId = "say:" // followed by one of a question's choices
)

// ask sends the pending approval to the editor, once.
func (t *turn) ask(ctx context.Context) error {
	pending := t.run.BlockingApproval()
	if q := t.question; q != nil && q.fromSubagent && q.id != pending {
		approval, err := read[run.Approval](ctx, t.Client, q.path)
		if err != nil {
			return err
		}
		t.dismissIfAnswered(approval)
	}
	if pending == "" || t.question != nil {
		return nil
	}
	path, subagent, err := t.Client.LocateApproval(ctx, t.run.TaskID, pending)
	if err != nil {
		return err
	}
	review, err := read[engine.Review](ctx, t.Client, path+"/review")
	if err != nil {
		return err
	}
	q := &question{
		id:           pending,
		path:         path,
		query:        review.Question,
		fromSubagent: subagent != "",
		offers:       client.Offers(review),
		wantsAccess:  len(client.AccessRequests(review)) > 0,
		toolCallID:   pending,
		choice:       make(chan acp.PermissionOptionId, 1),
	}
	name, kind, content := describeReview(t.updater.folder, review)
	// A request names one tool call, so an approval of several calls is shown as a call of its own.
	switch {
	case q.fromSubagent:
		name = "Subagent \"" + client.EscapeInvisible(subagent) + "\": " + name
	case q.query != nil:
		name, kind, content = client.EscapeInvisible(q.query.Text), acp.ToolKindOther, nil
		t.updater.notice(q.query.Text + "\n\nTo answer in your own words, use Hecate's Inbox or " +
			"`hecate approvals answer " + pending + " \"...\"`.")
	case len(review.Calls) == 1:
		q.toolCallID = review.Calls[0].CallID
	}
	t.updater.call(q.toolCallID, name, kind, acp.ToolCallStatusPending, content, nil)
	request := acp.RequestPermissionRequest{SessionId: t.session.id, Options: q.options(), ToolCall: acp.ToolCallUpdate{
		ToolCallId: acp.ToolCallId(q.toolCallID),
		Title:      acp.PatchSet(name),
		Kind:       acp.PatchSet(kind),
		Content:    acp.PatchSet(content),
	}}
	ctx, q.cancel = context.WithCancel(ctx)
	t.question = q
	t.asking.Go(func() {
		var choice acp.PermissionOptionId
		if response, err := t.conn.RequestPermission(ctx, request); err == nil && response.Outcome.Selected != nil {
			choice = response.Outcome.Selected.OptionId
		}
		q.choice <- choice
	})
	return nil
}

func describeReview(folder string, review engine.Review) (title string, _ acp.ToolKind, content []acp.ToolCallContent) {
	if review.NoSandbox != nil {
		description := textContent(fenced("", client.DescribeNoSandbox(*review.NoSandbox)))
		return client.NoSandboxTitle, acp.ToolKindOther, append(content, description)
	}
	if review.Hooks != nil {
		description := textContent(fenced("", client.DescribeHooks(*review.Hooks)))
		return client.HooksTitle, acp.ToolKindOther, append(content, description)
	}
	review.Sandbox.Granted = slices.Concat(review.Sandbox.Granted, client.AccessRequests(review))
	for _, call := range review.Calls {
		content = append(content, callPreview(folder, call, review.Sandbox)...)
	}
	hasCommand := func(call run.CallReview) bool { return call.Preview != nil && call.Preview.Command != "" }
	if review.Sandbox.Kind == "none" && len(review.Calls) > 0 && !slices.ContainsFunc(review.Calls, hasCommand) {
		content = append(content, textContent(client.DescribeSandbox(review.Sandbox)))
	}
	switch len(review.Calls) {
	case 0:
		content = append(content, textContent(client.DescribeSandbox(review.Sandbox)))
		return "Start, with network access for commands", acp.ToolKindOther, content
	case 1:
		call := review.Calls[0]
		return call.Verb + " " + client.EscapeInvisible(call.Subject), kindOf(call.Verb), content
	}
	return fmt.Sprintf("Allow %d steps", len(review.Calls)), acp.ToolKindOther, content
}

func (q *question) options() []acp.PermissionOption {
	options := []acp.PermissionOption{{OptionId: approve, Kind: acp.PermissionOptionKindAllowOnce, Name: "Approve"}}
	if q.query != nil {
		options = nil
		for _, choice := range q.query.Choices {
			options = append(options, acp.PermissionOption{
				OptionId: textPrefix + acp.PermissionOptionId(choice),
				Kind:     acp.PermissionOptionKindAllowOnce,
				Name:     client.EscapeInvisible(choice),
			})
		}
	}
	for _, offer := range q.offers {
		options = append(
			options,
			acp.PermissionOption{OptionId: acp.PermissionOptionId(offer.ID), Kind: acp.PermissionOptionKindAllowAlways,
				Name: strings.ToUpper(offer.Label[:1]) + offer.Label[1:]},
		)
	}
	if q.wantsAccess {
		options = append(options, acp.PermissionOption{
			OptionId: decline,
			Kind:     acp.PermissionOptionKindRejectOnce,
			Name:     "Go on without it",
		})
	}
	return append(options, acp.PermissionOption{
		OptionId: reject,
		Kind:     acp.PermissionOptionKindRejectOnce,
		Name:     "Reject and stop",
	})
}

// chosen is nil, and so never ready, while nothing is being asked.
func (t *turn) chosen() <-chan acp.PermissionOptionId {
	if t.question == nil {
		return nil
	}
	return t.question.choice
}

// answer passes the editor's choice on. Anything but an offered option answers nothing.
func (t *turn) answer(ctx context.Context, choice acp.PermissionOptionId) {
	q := t.question
	answer := engine.Answer{Decision: "approve"}
	offered := slices.IndexFunc(q.offers, func(o client.Offer) bool { return o.ID == string(choice) })
	words, isText := strings.CutPrefix(string(choice), string(textPrefix))
	switch {
	case q.query != nil && isText && slices.Contains(q.query.Choices, words):
		answer = engine.Answer{Decision: "answer", Note: words}
	case q.query != nil && choice != reject:
		return // the editor has been told where else to answer
	case choice == approve:
	case offered >= 0:
		answer = q.offers[offered].Answer
	case choice == decline && q.wantsAccess:
		answer.Decision = "decline"
	case choice == reject:
		answer.Decision = "reject"
	default:
		t.updater.notice("The step waits in Hecate's Inbox, or for `hecate approvals approve " + q.id + "`.")
		return
	}
	_, err := withRetry(func() (run.Approval, error) {
		return client.Post[run.Approval](ctx, t.Client, q.path+"/resolve", answer)
	})
	// If someone else answered first, the timeline will say how.
	if err != nil && !fault.Is(err, fault.Conflict) {
		t.updater.notice(errorText(err))
	}
}

// dismissIfAnswered removes the question from the editor, wherever its answer came from.
func (t *turn) dismissIfAnswered(approval run.Approval) {
	q := t.question
	if q == nil || q.id != approval.ID || approval.Status == run.Pending {
		return
	}
	q.cancel()
	t.question = nil
	switch {
	case approval.Status != run.Approved:
		t.updater.setCallStatus(q.toolCallID, acp.ToolCallStatusFailed)
	case q.toolCallID == q.id:
		t.updater.setCallStatus(q.toolCallID, acp.ToolCallStatusCompleted)
	default:
		t.updater.setCallStatus(q.toolCallID, acp.ToolCallStatusInProgress)
	}
}

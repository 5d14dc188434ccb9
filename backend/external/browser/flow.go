package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"hecate/backend/platform/snip"
)

const (
	// A page has settled once it has been still for this long. One that never is gets no more than the patience.
	quietPeriod = 150 * time.Millisecond
	maxBusyWait = 2 * time.Second
	maxLoadWait = 8 * time.Second
	// reserve is the end of the deadline, which a wait_for leaves for the last snapshot.
	reserve = 1500 * time.Millisecond
)

var errAbsent = errors.New("nothing on the page has that role and name")

// runActions loads the page, takes the actions in order, and stops at the first that fails.
func (t *tab) runActions(u *url.URL) error {
	loaded, err := call(t.page, page.Navigate, page.NavigateParams{URL: u.String()})
	switch {
	case err != nil:
		return err
	case loaded.IsDownload:
		return errors.New("the address is a download, which is blocked")
	case loaded.ErrorText != "":
		return t.violationOr(fmt.Errorf("the page could not be loaded: %s", loaded.ErrorText))
	}
	violation := t.waitForPage()
	err = t.capture(&t.evidence.First)
	if violation != nil {
		return violation
	}
	if err != nil || !t.scripted {
		return err
	}
	for i, action := range t.evidence.Actions {
		t.evidence.Begun++
		if action.Type == Click {
			err = t.click(action)
		} else {
			err = t.await(action)
		}
		if err = t.violationOr(err); err != nil {
			_ = t.capture(&t.evidence.Last) // the action's failure is the one to report
			return fmt.Errorf("action %d failed: %w", i+1, err)
		}
		t.evidence.Done++
	}
	if err := t.capture(&t.evidence.Last); err != nil {
		return err
	}
	return t.violationError()
}

func (t *tab) violationError() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return causeOr(t.page.ctx, t.violation)
}

// violationOr prefers what ended the visit, if anything has, to the error that followed from that.
func (t *tab) violationOr(err error) error {
	if violation := t.violationError(); violation != nil {
		return violation
	}
	return err
}

// pause waits, and reports whether the visit may go on.
func (t *tab) pause(length time.Duration) bool {
	select {
	case <-t.page.ctx.Done():
	case <-time.After(length):
	}
	return t.violationError() == nil
}

// waitForPage waits for what a load or a click has set going.
func (t *tab) waitForPage() error {
	for began := time.Now(); t.pause(quietPeriod / 3); {
		t.mu.Lock()
		loading, busy := t.loading, t.busy > 0 || time.Since(t.lastActivity) < quietPeriod
		t.mu.Unlock()
		waited := time.Since(began)
		if waited > maxLoadWait || !loading && waited > quietPeriod && (!busy || waited > maxBusyWait) {
			break
		}
	}
	return t.violationError()
}

// find resolves an action's target as the page now stands.
func (t *tab) find(a Action) (*accessibility.Node, error) {
	document, err := call(t.page, dom.GetDocument, dom.GetDocumentParams{Depth: new(int64(0))})
	if err != nil {
		return nil, err
	}
	found, err := call(
		t.page,
		accessibility.QueryAXTree,
		accessibility.QueryAXTreeParams{BackendNodeID: document.Root.BackendNodeID, Role: a.Role},
	)
	if err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(found.Nodes, func(n *accessibility.Node) bool {
		return n.Ignored || textOf(n.Name) != snip.OneLine(a.Name)
	})
	switch len(named) {
	case 0:
		return nil, errAbsent
	case 1:
		return named[0], nil
	default:
		return nil, ambiguousError(len(named))
	}
}

type ambiguousError int

func (n ambiguousError) Error() string {
	return fmt.Sprintf("it is ambiguous: %d elements have that role and name", int(n))
}

// timeoutError is a wait that ran into the deadline.
type timeoutError struct{ last error }

func (o timeoutError) Error() string { return "it did not appear in time: " + o.last.Error() }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

// await bears with the browser's errors, which a navigation causes.
func (t *tab) await(a Action) error {
	for interval := quietPeriod / 3; ; interval = min(2*interval, 3*quietPeriod) {
		_, err := t.find(a)
		if _, several := errors.AsType[ambiguousError](err); err == nil || several {
			return err
		}
		if deadline, _ := t.page.ctx.Deadline(); time.Until(deadline) < reserve+interval || !t.pause(interval) {
			return timeoutError{err}
		}
	}
}

type point struct{ X, Y float64 }

// aimScript gives the middle of the element's first box, or null if a click at
// the given point, or else at that one, would land on something else.
const aimScript = `function (at) {
	const box = [...this.getClientRects()].find((b) => b.width > 0 && b.height > 0);
	if (!box) return null;
	const middle = (from, to, end) => (Math.max(from, 0) + Math.min(to, end)) / 2;
	at ??= { X: middle(box.left, box.right, innerWidth), Y: middle(box.top, box.bottom, innerHeight) };
	const root = this.getRootNode();
	let hit = root.elementsFromPoint(at.X, at.Y).find((element) => element !== root.host);
	for (; hit; hit = hit.assignedSlot ?? hit.parentNode ?? hit.host) {
		if (hit === this || hit.control === this) return at;
		if (hit.matches?.("a[href], button, input, select, textarea, iframe, [role=button], [role=link]")) break;
	}
	return null;
}`

// clickPoint resolves a click's target and checks that the pointer would reach it.
func (t *tab) clickPoint(a Action, at *point) (*point, error) {
	node, err := t.find(a)
	if err != nil {
		return nil, err
	}
	if property(node, "disabled") == "true" {
		return nil, errors.New("it is disabled")
	}
	if at == nil {
		_, err := call(t.page, dom.ScrollIntoViewIfNeeded,
			dom.ScrollIntoViewIfNeededParams{BackendNodeID: node.BackendDOMNodeID})
		if err != nil {
			return nil, err
		}
	}
	// In a world of its own, the script uses nothing that the page could have replaced.
	world, err := call(
		t.page,
		page.CreateIsolatedWorld,
		page.CreateIsolatedWorldParams{FrameID: t.frame, WorldName: "hecate"},
	)
	if err != nil {
		return nil, err
	}
	element, err := call(
		t.page,
		dom.ResolveNode,
		dom.ResolveNodeParams{BackendNodeID: node.BackendDOMNodeID, ExecutionContextID: world.ExecutionContextID},
	)
	if err != nil {
		return nil, err
	}
	given, _ := json.Marshal(at) // two numbers
	aimed, err := call(t.page, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: aimScript,
		ObjectID:            element.Object.ObjectID,
		Arguments:           []*runtime.CallArgument{{Value: given}},
		ReturnByValue:       new(true),
	})
	if err != nil {
		return nil, err
	}
	var reached *point
	if aimed.ExceptionDetails != nil || json.Unmarshal(aimed.Result.Value, &reached) != nil || reached == nil {
		return nil, errors.New("it is covered by something else, or out of view")
	}
	return reached, nil
}

func (t *tab) click(a Action) error {
	at, err := t.clickPoint(a, nil)
	if err != nil {
		return err
	}
	mouse := input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseMoved, X: at.X, Y: at.Y}
	if _, err := call(t.page, input.DispatchMouseEvent, mouse); err != nil {
		return err
	}
	// The pointer's arrival can change the page, so the target is resolved again.
	if _, err := t.clickPoint(a, at); err != nil {
		return err
	}
	if err := t.violationError(); err != nil {
		return err
	}
	t.evidence.Clicked = true
	mouse.Button, mouse.ClickCount = input.MouseButtonLeft, 1
	for _, kind := range []input.DispatchMouseEventType{
		input.DispatchMouseEventTypeMousePressed, input.DispatchMouseEventTypeMouseReleased,
	} {
		mouse.Type = kind
		if _, err := call(t.page, input.DispatchMouseEvent, mouse); err != nil {
			return err
		}
	}
	return t.waitForPage()
}

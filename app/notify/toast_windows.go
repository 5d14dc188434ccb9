package notify

import (
	"errors"
	"log/slog"

	"golang.org/x/sys/windows/registry"
)

// The Windows Runtime's classes, interfaces and methods that toasts need. A method is its place in its interface.
const (
	documentClass = "Windows.Data.Xml.Dom.XmlDocument"
	toastClass    = "Windows.UI.Notifications.ToastNotification"
	managerClass  = "Windows.UI.Notifications.ToastNotificationManager"

	iXMLDocument               = "{F7F3A506-1E87-42D6-BCFB-B8C809FA5494}"
	iXMLDocumentIO             = "{6CD0E74E-EE65-4489-9EBF-CA43E87BA637}"
	iToastNotificationFactory  = "{04124B20-82C6-4229-B109-FD9ED4662B53}"
	iToastNotification2        = "{9DFB9FD1-143A-490E-90BF-B9FBA7132DE7}"
	iToastNotificationManager  = "{50AC103F-D235-4598-BBEF-98FE4D1A3AD4}"
	iToastNotificationManager2 = "{7AB93C52-0E48-4750-BA9D-1A4113981847}"

	loadXML                   method = 0 // IXmlDocumentIO
	createToastNotification   method = 0 // IToastNotificationFactory
	putTag                    method = 0 // IToastNotification2
	putGroup                  method = 2
	createToastNotifierWithID method = 1 // IToastNotificationManagerStatics
	getHistory                method = 0 // IToastNotificationManagerStatics2
	show                      method = 0 // IToastNotifier
	removeGroupedTagWithID    method = 2 // IToastNotificationHistory
	clearWithID               method = 6
)

// toastGroup is needed because a program with no package can remove a toast only by its tag and group.
const toastGroup = "hecate"

// Toasts are the notifications of Windows. Each is tagged with its notice's id.
type Toasts struct{ appID string }

// NewToasts names the sender, and clears the toasts of an earlier start, whose buttons no longer act.
func NewToasts(appID, name, iconPath string) (Toasts, error) {
	key, _, err := registry.CreateKey(
		registry.CURRENT_USER,
		`Software\Classes\AppUserModelId\`+appID,
		registry.SET_VALUE,
	)
	if err != nil {
		return Toasts{}, err
	}
	defer key.Close()
	err = errors.Join(key.SetStringValue("DisplayName", name), key.SetStringValue("IconUri", iconPath))
	if err != nil {
		return Toasts{}, err
	}
	err = withRuntime(func(c *calls) { c.call(history(c), clearWithID, c.text(appID)) })
	if err != nil {
		slog.Warn("earlier notifications could not be removed", "error", err)
	}
	return Toasts{appID}, nil
}

// Show implements Notifier.
func (t Toasts) Show(notice Notice) error {
	return withRuntime(func(c *calls) {
		document := c.as(c.instance(documentClass), iXMLDocument)
		c.call(c.as(document, iXMLDocumentIO), loadXML, c.text(ToastXML(notice)))
		notification := c.get(
			c.factory(toastClass, iToastNotificationFactory),
			createToastNotification,
			address(document),
		)
		tagged := c.as(notification, iToastNotification2)
		c.call(tagged, putTag, c.text(notice.ID))
		c.call(tagged, putGroup, c.text(toastGroup))
		notifier := c.get(
			c.factory(managerClass, iToastNotificationManager),
			createToastNotifierWithID,
			c.text(t.appID),
		)
		c.call(notifier, show, address(notification))
	})
}

// Remove implements Notifier.
func (t Toasts) Remove(id string) {
	err := withRuntime(func(c *calls) {
		c.call(history(c), removeGroupedTagWithID, c.text(id), c.text(toastGroup), c.text(t.appID))
	})
	if err != nil {
		slog.Warn("a notification could not be removed", "error", err)
	}
}

func history(c *calls) object {
	return c.get(c.factory(managerClass, iToastNotificationManager2), getHistory)
}

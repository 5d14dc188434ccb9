package output

import "strings"

// Multiline lists the secrets that have a line break. A text is masked only if nothing is put between their lines.
func (s *Secrets) Multiline() []string { return s.current().multiline }

func multiline(secrets []secret) (values []string) {
	for _, secret := range secrets {
		if strings.Contains(secret.Value, "\n") {
			values = append(values, secret.Value)
		}
	}
	return values
}

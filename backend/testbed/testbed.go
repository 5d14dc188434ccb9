// Package testbed opens the real parts that an engine stands on, for tests.
package testbed

import (
	"errors"
	"testing"
	"time"

	"hecate/backend/config"
	"hecate/backend/gateway"
	"hecate/backend/secret"
	"hecate/backend/store"
	"hecate/backend/test"
)

// Bed is a store and a gateway, under the default settings.
type Bed struct {
	Config  *config.Config
	Store   *store.Store
	Keys    *secret.Keeper
	Gateway *gateway.Gateway
}

// Open takes the whole environment, which must name HECATE_DATA_DIR. Keys stay in memory.
func Open(t testing.TB, environ []string) *Bed { return OpenWith(t, environ, secret.New("")) }

// OpenWith is Open with keys that are kept elsewhere.
func OpenWith(t testing.TB, environ []string, keys *secret.Keeper) *Bed {
	env := test.Must(config.Read(environ))
	b := &Bed{Config: config.New(env, config.Defaults(), func(config.Settings) error { return nil }), Keys: keys}
	b.Store = test.Must(store.Open(t.Context(), env.SQLitePath, env.BackupDir()))
	b.Gateway = test.Must(gateway.New(t.Context(), b.Store, b.Config, keys, nil))
	return b
}

// Close comes after whatever was built on the bed has been closed.
func (b *Bed) Close() error { return errors.Join(b.Gateway.Close(), b.Store.Close()) }

// Until reads again after each commit, until what it reads holds.
func Until[T any](t testing.TB, db *store.Store, read func() T, holds func(T) bool) T {
	t.Helper()
	for watcher, giveUp := db.Watch(), time.After(2*time.Minute); ; {
		_, commit := watcher.Next()
		now := read()
		if holds(now) {
			return now
		}
		select {
		case <-commit:
		case <-giveUp:
			t.Fatalf("gave up waiting, at %+v", now)
		}
	}
}

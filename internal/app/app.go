// Package app puts diskpark together from its configuration. It is the only
// package that looks for credentials, and may import any of the product.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"

	"github.com/diskpark/diskpark/internal/bus"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/survey"
	"github.com/diskpark/diskpark/shared/config"
)

// Parts replace what would otherwise be made from the configuration. Each is optional.
type Parts struct {
	Log *slog.Logger
	// Transport carries every call to Google's REST APIs.
	Transport http.RoundTripper
	Store     store.Store
	Now       func() time.Time
}

// App is what the functions and the CLI work with.
type App struct {
	Config config.Config
	Log    *slog.Logger
	Now    func() time.Time
	Cloud  *gce.Client
	Ledger *ledger.Ledger
	Bus    *bus.Bus

	store store.Store
}

// New returns an App. It opens no connection, so that a function starts at once.
func New(ctx context.Context, cfg config.Config, parts Parts) (*App, error) {
	a := &App{Config: cfg, Log: parts.Log, Now: parts.Now, store: parts.Store}
	if a.Log == nil {
		a.Log = slog.New(slog.DiscardHandler)
	}
	if a.Now == nil {
		a.Now = time.Now
	}
	client, err := httpClient(ctx, cfg, parts.Transport)
	if err != nil {
		return nil, err
	}
	if a.Cloud, err = gce.New(ctx, gce.Options{HTTP: client, Endpoint: cfg.Endpoint, SnapshotLocation: cfg.SnapshotLocation}); err != nil {
		return nil, err
	}
	if a.Bus, err = bus.New(ctx, cfg.Project, busOptions(cfg, client)...); err != nil {
		return nil, err
	}
	a.Bus.BatchTopics = cfg.BatchTopics
	if a.store == nil {
		if a.store, err = openStore(ctx, cfg); err != nil {
			return nil, err
		}
	}
	a.Ledger = ledger.New(a.store)
	return a, nil
}

// idleConnections lets the VMs that one instance works on reuse their connections.
const idleConnections = 100

// httpClient uses no credentials with any endpoint but Google's own.
func httpClient(ctx context.Context, cfg config.Config, transport http.RoundTripper) (*http.Client, error) {
	switch {
	case transport != nil:
		return &http.Client{Transport: transport}, nil
	case cfg.Endpoint != "":
		return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: idleConnections}}, nil
	}
	client, _, err := htransport.NewClient(ctx, option.WithScopes("https://www.googleapis.com/auth/cloud-platform"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoCredentials, err)
	}
	return client, nil
}

// ErrNoCredentials means that Application Default Credentials are not set up.
var ErrNoCredentials = errors.New("no Google Cloud credentials were found")

func busOptions(cfg config.Config, client *http.Client) []option.ClientOption {
	switch {
	case cfg.PubSubEmulator != "":
		return []option.ClientOption{option.WithHTTPClient(&http.Client{}), option.WithEndpoint("http://" + cfg.PubSubEmulator)}
	case cfg.Endpoint != "":
		return []option.ClientOption{option.WithHTTPClient(client), option.WithEndpoint(cfg.Endpoint)}
	}
	return []option.ClientOption{option.WithHTTPClient(client)}
}

func openStore(ctx context.Context, cfg config.Config) (store.Store, error) {
	switch {
	case cfg.Ledger != "":
		return store.OpenDir(cfg.Ledger)
	case cfg.Endpoint != "" && cfg.FirestoreEmulator == "":
		// A trial against a simulated cloud must not write to a real ledger.
		return nil, errors.New("DISKPARK_API_ENDPOINT is set, so you must also set DISKPARK_LEDGER or FIRESTORE_EMULATOR_HOST")
	}
	return store.OpenFirestore(ctx, cfg.Project, cfg.Database)
}

// Close releases the ledger's connection.
func (a *App) Close() error { return a.store.Close() }

// Options returns the planner's settings.
func (a *App) Options() plan.Options {
	c := a.Config
	return plan.Options{
		Delete: c.Delete, Prices: c.Prices, SnapshotLocation: c.SnapshotLocation, Purge: c.PurgePruned, Schedules: c.Schedules,
		FirstParksPerHour: c.FirstParksPerHour, NoStateLabel: c.NoStateLabel,
	}
}

// Survey returns a Survey that plans as this App's workers do.
func (a *App) Survey() *survey.Survey {
	return &survey.Survey{Cloud: a.Cloud, Ledger: a.Ledger, Options: a.Options(), Now: a.Now}
}

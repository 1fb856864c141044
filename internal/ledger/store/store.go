// Package store keeps the ledger's documents, as opaque JSON that changes only
// by compare-and-swap. They live in Firestore, in a directory or in memory.
// It may import the Firestore client, and nothing else of diskpark.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Version identifies one write of a document. The empty Version stands for no
// document. Every Put makes a new one, and none ever comes back.
type Version string

// Document is what a key holds. One that is damaged has a Version and no Data, so that
// it neither passes for absent nor keeps the others from being read.
type Document struct {
	Key     string
	Data    []byte
	Version Version
}

// ErrConflict means that the document is not at the expected version: read it
// and decide again. What changed it may be this very call, if the answer to a
// first try was lost.
var ErrConflict = errors.New("the document has changed")

// Store is safe for concurrent use. A key is "collection/id"; the id is made of
// letters, digits and any of "-_.:/@+=", and starts with a letter or a digit.
// No call but Await and Watch waits for ever, even if its context has no deadline.
type Store interface {
	// Get returns a document with an empty Version if the key holds none.
	Get(ctx context.Context, key string) (Document, error)
	// Put writes up to 900 KiB of JSON if the document is at ifVersion. After
	// an error other than ErrConflict the write may or may not have happened.
	Put(ctx context.Context, key string, data []byte, ifVersion Version) (Version, error)
	// Delete removes the document if it is at ifVersion.
	Delete(ctx context.Context, key string, ifVersion Version) error
	// Each visits a collection in key order, holding few documents at a time,
	// until visit returns an error. visit may use the store. It must not keep
	// a document's Data, which the next document may overwrite.
	Each(ctx context.Context, collection string, visit func(Document) error) error
	// Await returns once the document's version differs from seen.
	Await(ctx context.Context, key string, seen Version) error
	// Watch visits documents of one collection, first all of them and then those that change, until
	// ctx ends or visit returns an error. It may pass over a version that was soon replaced.
	Watch(ctx context.Context, keys []string, visit func([]Document) error) error
	Close() error
}

const (
	maxData     = 900 << 10 // leaves room in Firestore's 1 MiB
	maxID       = 240       // flattened; leaves room in a file name's 255 bytes
	callTimeout = 20 * time.Second
)

var (
	collectionForm = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
	idForm         = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/@+=-]*$`)
)

// slash stands for "/", which neither a Firestore ID nor a file name can hold.
// It keeps keys in order: "/" sorts just after ".", and "~" after all else in an id.
const slash = ".~"

// splitKey returns a key's collection and its flattened id.
func splitKey(key string) (collection, flatID string, err error) {
	collection, id, _ := strings.Cut(key, "/")
	flatID = strings.ReplaceAll(id, "/", slash)
	if !collectionForm.MatchString(collection) || !idForm.MatchString(id) || len(flatID) > maxID {
		return "", "", fmt.Errorf("%.300q is not a ledger key: use collection/id, with an id of up to %d letters, digits and -_.:/@+=", key, maxID)
	}
	return collection, flatID, nil
}

func joinKey(collection, flatID string) string {
	return collection + "/" + strings.ReplaceAll(flatID, slash, "/")
}

func checkCollection(collection string) error {
	if !collectionForm.MatchString(collection) {
		return fmt.Errorf("%.80q is not a ledger collection: use lower-case letters, digits, hyphens and underscores", collection)
	}
	return nil
}

func checkData(key string, data []byte) error {
	switch {
	case len(data) > maxData:
		return fmt.Errorf("ledger document %s has %d bytes; the limit is %d KiB", key, len(data), maxData>>10)
	case !utf8.Valid(data) || !json.Valid(data):
		return fmt.Errorf("ledger document %s is not JSON", key)
	}
	return nil
}

func conflict(key string) error { return fmt.Errorf("%s: %w", key, ErrConflict) }

// visitKeys is Each for a store that can list its keys cheaply.
func visitKeys(ctx context.Context, s Store, keys []string, visit func(Document) error) error {
	slices.Sort(keys)
	for _, key := range keys {
		doc, err := s.Get(ctx, key)
		if err != nil {
			return err
		}
		if doc.Version == "" {
			continue // deleted since it was listed
		}
		if err := visit(doc); err != nil {
			return err
		}
	}
	return ctx.Err()
}

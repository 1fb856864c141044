package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/firestore"
)

// watched is what every store's Watch keeps: the keys, and the version of each that was last visited.
type watched struct {
	collection string
	// keys are in order.
	keys  []string
	seen  map[string]Version
	visit func([]Document) error
}

func newWatched(keys []string, visit func([]Document) error) (*watched, error) {
	if len(keys) == 0 {
		return nil, errors.New("there is no ledger key to watch")
	}
	w := &watched{keys: slices.Sorted(slices.Values(keys)), seen: map[string]Version{}, visit: visit}
	w.collection, _, _ = strings.Cut(keys[0], "/")
	for _, key := range keys {
		if collection, _, err := splitKey(key); err != nil {
			return nil, err
		} else if collection != w.collection {
			return nil, fmt.Errorf("ledger keys %s and %s cannot be watched together: they are in two collections", keys[0], key)
		}
	}
	return w, nil
}

// visitChanges visits the documents that are not as they were last visited, if there are any.
func (w *watched) visitChanges(get func(key string) (Document, error)) error {
	var changed []Document
	for _, key := range w.keys {
		doc, err := get(key)
		if err != nil {
			return err
		}
		if version, visited := w.seen[key]; !visited || version != doc.Version {
			w.seen[key], changed = doc.Version, append(changed, doc)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return w.visit(changed)
}

// Watch listens to the range of IDs that holds the keys. That is one listener however
// many keys there are, and Firestore allows a connection only a hundred.
func (f *inFirestore) Watch(ctx context.Context, keys []string, visit func([]Document) error) error {
	w, err := newWatched(keys, visit)
	if err != nil {
		return err
	}
	_, first, _ := splitKey(w.keys[0])
	_, last, _ := splitKey(w.keys[len(w.keys)-1])
	ctx, cancel := context.WithCancel(ctx) // Stop alone leaves the stream open
	defer cancel()
	listener := f.client.Collection(w.collection).OrderBy(firestore.DocumentID, firestore.Asc).StartAt(first).EndAt(last).Snapshots(ctx)
	defer listener.Stop()
	docs := map[string]Document{}
	for err == nil {
		snap, failure := listener.Next()
		if failure != nil {
			return failed(ctx, "watching", w.collection, failure)
		}
		for _, change := range snap.Changes {
			if key := joinKey(w.collection, change.Doc.Ref.ID); change.Kind == firestore.DocumentRemoved {
				delete(docs, key)
			} else {
				docs[key] = documentOf(key, change.Doc, nil)
			}
		}
		err = w.visitChanges(func(key string) (Document, error) {
			return Document{Key: key, Data: docs[key].Data, Version: docs[key].Version}, nil
		})
	}
	return err
}

func (d dir) Watch(ctx context.Context, keys []string, visit func([]Document) error) error {
	w, err := newWatched(keys, visit)
	for ; err == nil; time.Sleep(20 * time.Millisecond) {
		err = w.visitChanges(func(key string) (Document, error) { return d.Get(ctx, key) })
	}
	return err
}

func (m *memory) Watch(ctx context.Context, keys []string, visit func([]Document) error) error {
	w, err := newWatched(keys, visit)
	if err != nil {
		return err
	}
	written := make(chan struct{}, 1)
	m.mu.Lock()
	m.watchers[w] = written
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.watchers, w)
	}()
	for {
		err := w.visitChanges(func(key string) (Document, error) {
			m.mu.Lock()
			defer m.mu.Unlock()
			doc := m.docs[key]
			if doc.Key = key; doc.Version != w.seen[key] {
				doc.Data = slices.Clone(doc.Data)
			}
			return doc, ctx.Err()
		})
		if err != nil {
			return err
		}
		select {
		case <-written:
		case <-ctx.Done():
		}
	}
}

// wakeWatchers needs the lock.
func (m *memory) wakeWatchers(key string) {
	for w, written := range m.watchers {
		if _, watches := slices.BinarySearch(w.keys, key); watches && len(written) == 0 {
			written <- struct{}{}
		}
	}
}

package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	dataField = "json"
	// Firestore keeps the old update time when a write changes nothing, and
	// such a write would fence nobody. This field changes with each.
	nonceField = "nonce"
	pageSize   = 100
)

// inFirestore uses a document's update time as its version. It needs no
// transaction, whose conflicts stall for seconds, and no composite index.
type inFirestore struct {
	client  *firestore.Client
	timeout time.Duration // the client itself would retry for as long as it is let
}

// OpenFirestore returns the store in a Firestore database. If
// FIRESTORE_EMULATOR_HOST is set it uses the emulator, and no credentials.
func OpenFirestore(ctx context.Context, project, database string) (Store, error) {
	// The client keeps this context to refresh its credentials.
	client, err := firestore.NewClientWithDatabase(context.WithoutCancel(ctx), project, database)
	if err != nil {
		return nil, fmt.Errorf("opening Firestore database %s of project %s: %w", database, project, err)
	}
	return &inFirestore{client: client, timeout: callTimeout}, nil
}

func (f *inFirestore) Get(ctx context.Context, key string) (Document, error) {
	ref, err := f.ref(key)
	if err != nil {
		return Document{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	// Unlike Get, GetAll tells a missing document from a missing database.
	snaps, err := f.client.GetAll(ctx, []*firestore.DocumentRef{ref})
	if err != nil {
		return Document{}, failed(ctx, "reading", key, err)
	}
	return documentOf(key, snaps[0], nil), nil
}

func (f *inFirestore) Put(ctx context.Context, key string, data []byte, ifVersion Version) (Version, error) {
	ref, err := f.ref(key)
	if err := cmp.Or(err, checkData(key, data)); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	var result *firestore.WriteResult
	if ifVersion == "" {
		result, err = ref.Create(ctx, map[string]string{dataField: string(data), nonceField: rand.Text()})
	} else {
		fields := []firestore.Update{{Path: dataField, Value: string(data)}, {Path: nonceField, Value: rand.Text()}}
		result, err = ref.Update(ctx, fields, stillAt(ifVersion))
	}
	if err != nil {
		return "", writeFailed(ctx, key, ifVersion, err)
	}
	return versionAt(result.UpdateTime), nil
}

func (f *inFirestore) Delete(ctx context.Context, key string, ifVersion Version) error {
	if ifVersion == "" {
		doc, err := f.Get(ctx, key)
		if doc.Version != "" {
			return conflict(key)
		}
		return err
	}
	ref, err := f.ref(key)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	if _, err := ref.Delete(ctx, stillAt(ifVersion)); err != nil {
		return writeFailed(ctx, key, ifVersion, err)
	}
	return nil
}

// Each reads by pages, so that a slow visit holds no stream open.
func (f *inFirestore) Each(ctx context.Context, collection string, visit func(Document) error) error {
	if err := checkCollection(collection); err != nil {
		return err
	}
	query := f.client.Collection(collection).OrderBy(firestore.DocumentID, firestore.Asc).Limit(pageSize)
	var doc Document
	for {
		pageCtx, cancel := context.WithTimeout(ctx, f.timeout)
		page, err := query.Documents(pageCtx).GetAll()
		if err != nil {
			err = failed(pageCtx, "listing", collection, err)
		}
		cancel()
		for _, snap := range page {
			doc = documentOf(joinKey(collection, snap.Ref.ID), snap, doc.Data)
			if err := visit(doc); err != nil {
				return err
			}
		}
		if err != nil || len(page) < pageSize {
			return err
		}
		query = query.StartAfter(page[pageSize-1].Ref.ID)
	}
}

func (f *inFirestore) Await(ctx context.Context, key string, seen Version) error {
	ref, err := f.ref(key)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx) // Stop alone leaves the stream open
	defer cancel()
	listener := ref.Snapshots(ctx)
	defer listener.Stop()
	for {
		snap, err := listener.Next()
		if err != nil {
			return failed(ctx, "watching", key, err)
		}
		if documentOf(key, snap, nil).Version != seen {
			return nil
		}
	}
}

func (f *inFirestore) Close() error { return f.client.Close() }

func (f *inFirestore) ref(key string) (*firestore.DocumentRef, error) {
	collection, id, err := splitKey(key)
	if err != nil {
		return nil, err
	}
	return f.client.Collection(collection).Doc(id), nil
}

// documentOf writes the data over buffer, which may be nil.
func documentOf(key string, snap *firestore.DocumentSnapshot, buffer []byte) Document {
	if !snap.Exists() {
		return Document{Key: key}
	}
	text, _ := snap.Data()[dataField].(string)
	return Document{Key: key, Data: append(buffer[:0], text...), Version: versionAt(snap.UpdateTime)}
}

func versionAt(updated time.Time) Version { return Version(updated.UTC().Format(time.RFC3339Nano)) }

func stillAt(v Version) firestore.Precondition {
	updated, err := time.Parse(time.RFC3339Nano, string(v))
	if err != nil {
		updated = time.Unix(1, 0) // no document has such a version, nor this time
	}
	return firestore.LastUpdateTime(updated)
}

// writeFailed recognises a lost race. To a create, NotFound and
// FailedPrecondition speak of the database, not the document.
func writeFailed(ctx context.Context, key string, ifVersion Version, err error) error {
	code := status.Code(err)
	stale := ifVersion != "" && (code == codes.FailedPrecondition || code == codes.NotFound)
	if stale || code == codes.AlreadyExists || code == codes.Aborted {
		return conflict(key)
	}
	return failed(ctx, "writing", key, err)
}

// failed lets errors.Is find the context's error, which gRPC's does not wrap.
func failed(ctx context.Context, doing, what string, err error) error {
	cause := ctx.Err()
	if status.Code(err) == codes.DeadlineExceeded {
		cause = context.DeadlineExceeded // gRPC can notice before the context does
	}
	if cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	return fmt.Errorf("%s %s in Firestore: %w", doing, what, err)
}

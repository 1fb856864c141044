package record

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The newest version of each stored format that this release understands. Each is
// raised on its own: a new field in the record must not make a snapshot unreadable.
const (
	RecordFormat    = 2
	ManifestFormat  = 1
	HeartbeatFormat = 1
	NameFormat      = 1
	AccountFormat   = 1
	ControlFormat   = 1
	BatchesFormat   = 1
)

// ErrNewerFormat marks something stored by a later release. It is never overwritten.
var ErrNewerFormat = errors.New("it was written by a newer release of diskpark, so you need to upgrade")

// Stored is a pointer to something that diskpark stores.
type Stored[T any] interface {
	*T
	// format returns the value's version field, and the newest version of its kind.
	format() (field *int, newest int)
}

func (r *Record) format() (*int, int)    { return &r.Format, RecordFormat }
func (n *Name) format() (*int, int)      { return &n.Format, NameFormat }
func (m *Manifest) format() (*int, int)  { return &m.Format, ManifestFormat }
func (h *Heartbeat) format() (*int, int) { return &h.Format, HeartbeatFormat }
func (c *Control) format() (*int, int)   { return &c.Format, ControlFormat }
func (b *Batches) format() (*int, int)   { return &b.Format, BatchesFormat }
func (a *Account) format() (*int, int)   { return &a.Format, AccountFormat }

// Encode returns the value as it is stored. It carries this release's version, whatever
// version it was read with, so that an older release cannot drop a field that it does not know.
func Encode[T any, P Stored[T]](value P) ([]byte, error) {
	stamped := *value
	version, newest := P(&stamped).format()
	*version = newest
	return json.Marshal(&stamped)
}

// Decode reads anything that diskpark stored. It parses once, since a sweep reads every record.
func Decode[T any, P Stored[T]](data []byte, into P) error {
	decoded := *into
	version, newest := P(&decoded).format()
	*version = 0
	if r, ok := any(&decoded).(*Record); ok {
		r.makeRoom(data)
	}
	if err := json.Unmarshal(data, &decoded); err != nil {
		// A newer format need not fit today's types.
		var head struct{ Format int }
		if json.Unmarshal(data, &head) != nil || head.Format <= newest {
			return err
		}
		*version = head.Format
	}
	switch {
	case *version > newest:
		return fmt.Errorf("format %d: %w", *version, ErrNewerFormat)
	case *version < 1:
		return errors.New("it has no format version")
	}
	*into = decoded
	return nil
}

package cases_test

import (
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

var rehearsalCures = []cure{
	{advice.Verify, "", func(r *reader) {
		r.losesItsKey()
		r.finds(r.diskpark(1, "verify dev"))
		r.readsAlert()
		r.sees(r.diskpark(1, "doctor"), "test restore failed for a disk of dev")
		r.Cloud.Configure(func(o *simulator.Options) { o.DisabledKeys = nil })
		r.runs("diskpark verify")
	}},
	{advice.DeleteScratch, "", func(r *reader) {
		parkedVM(r.world, "")
		r.Inject(deleteDisk, -1, simulator.Fault{Refuse: simulator.ErrNotFound})
		r.finds(r.diskpark(1, "verify dev"))
		r.Pass(time.Hour)
		r.readsAlert()
		r.runs("gcloud")
		wantNoScratch(r.world)
	}},
}

func (r *reader) losesItsKey() {
	const key = "projects/keys/locations/europe-west1/keyRings/ring/cryptoKeys/key"
	r.parks(simulator.VMSpec{Data: []simulator.Disk{{Name: "data", DiskEncryptionKey: simulator.EncryptionKey{KMSKeyName: key}}}})
	r.Cloud.Configure(func(o *simulator.Options) { o.DisabledKeys = []string{key} })
}

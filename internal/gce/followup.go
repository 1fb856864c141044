package gce

import "context"

type followUpKey struct{}

// OnFollowUp returns a context in which an inspection calls note before any call that had to wait for another's answer.
// Whatever was read side by side with that inspection is then older than one round of calls.
func OnFollowUp(ctx context.Context, note func()) context.Context {
	return context.WithValue(ctx, followUpKey{}, note)
}

func followUp(ctx context.Context) {
	if note, wanted := ctx.Value(followUpKey{}).(func()); wanted {
		note()
	}
}

package judge

import (
	"slices"
	"strconv"
	"strings"
)

// This file holds diskpark to what an operator agreed to when they ordered snapshots deleted.

// NoteDeletionOrder takes an operator's consent to the deletion of snapshots: the ID of each, and whether it was shown as an only copy.
func (j *Judge) NoteDeletionOrder(onlyCopy map[string]bool) {
	for _, c := range j.Copies {
		if warned, ordered := onlyCopy[strconv.FormatUint(c.id, 10)]; ordered {
			c.condemned, c.warned, c.reprieved = true, c.warned || warned, false
		}
	}
	j.reviewOrders()
}

// agreedToLose reports whether an operator has had a snapshot with this data deleted, after a warning that it was an only copy.
func (j *Judge) agreedToLose(l *Life, data string) bool {
	return slices.ContainsFunc(j.Copies, func(c *Copy) bool { return c.Life == l && c.warned && strings.HasPrefix(c.data, data) })
}

// beyondConsent reports whether a condemned snapshot is the last of a disk that is gone, which no operator has agreed to lose.
func (j *Judge) beyondConsent(c *Copy) bool {
	newer := func(o *Copy) bool { return !o.condemned && o.requested.After(c.requested) }
	return c.Life.id == 0 && !c.Life.replaced && !j.agreedToLose(c.Life, c.data) && !slices.ContainsFunc(j.copiesOf(c.Life), newer)
}

// reviewOrders lets an order lapse if it goes beyond consent, and releases the disk if it has taken effect.
func (j *Judge) reviewOrders() {
	for _, c := range j.Copies {
		c.reprieved = c.reprieved || c.condemned && c.Ready && j.beyondConsent(c)
		if h := c.Life.on(c.VM); c.condemned && c.deleted && h.owed() && j.lastCopyFor(h) == c && j.abandoned(c.Life) {
			h.released = true
		}
	}
}

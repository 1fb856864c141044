package sweep

import (
	"log/slog"
	"math"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/survey"
)

// census holds the figures that the module's dashboard draws. It goes by what workers have recorded.
type census struct {
	running, stopped, parked, attention int
	// other counts the VMs that are between those states, or suspended.
	other int
	// saved is the net saving of the last 30 days, in dollars.
	saved float64
}

func (c *census) count(v survey.View) {
	c.saved += v.Record.RecentAt(v.Now, v.Prices)
	switch state := plan.State(v.Record.Status.State); {
	case needsPerson(v):
		c.attention++
	case !v.Enrolled():
	case state == plan.State(resource.Running):
		c.running++
	case state == plan.State(resource.Stopped):
		c.stopped++
	case state == plan.Parked:
		c.parked++
	default:
		c.other++
	}
}

// LogValue gives every field even if it is 0, so that a chart falls to 0 rather than stop.
func (c *census) LogValue() slog.Value {
	return slog.GroupValue(
		slog.Int("running", c.running), slog.Int("stopped", c.stopped), slog.Int("parked", c.parked),
		slog.Int("attention", c.attention), slog.Int("other", c.other), slog.Float64("saved", math.Round(c.saved*100)/100),
	)
}

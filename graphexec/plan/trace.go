package plan

import (
	"errors"
	"fmt"
	"io"
	"math"
)

// traceEvent is an event of the Trace Event format. Its times are in microseconds.
type traceEvent struct {
	Name     string    `json:"name"`
	Category string    `json:"cat,omitempty"`
	Phase    string    `json:"ph"`
	Start    float64   `json:"ts"`
	Duration float64   `json:"dur"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Args     traceArgs `json:"args"`
}

type traceArgs struct {
	Name   string `json:"name,omitempty"`
	Step   *int   `json:"step,omitempty"`
	Task   *int   `json:"task,omitempty"`
	Bytes  *int64 `json:"bytes,omitempty"`
	Offset *int64 `json:"offset,omitempty"`
}

// WriteTrace writes a timeline of p, simulated or measured, in the Trace Event JSON
// format that Perfetto and chrome://tracing open. Each lane is a track and each
// step a slice.
func WriteTrace(out io.Writer, w *Workload, p *Plan, timeline *Timeline) error {
	if err := checkDrawable(w, p); err != nil {
		return err
	}
	if timeline == nil {
		return errors.New("there is no timeline; Simulate makes one")
	}
	if len(timeline.Spans) != len(p.Steps) {
		return fmt.Errorf("the timeline has %d spans, but the plan has %d steps", len(timeline.Spans), len(p.Steps))
	}
	var lanes [len(opNames)]int
	for i, span := range timeline.Spans {
		lanes[p.Steps[i].Op] = max(lanes[p.Steps[i].Op], span.Lane+1)
	}
	names := []traceEvent{{Name: "process_name", Phase: "M", Process: 1, Args: traceArgs{Name: "cuflume"}}}
	var firstThread [len(opNames)]int
	for op, count := range lanes {
		firstThread[op] = len(names)
		for lane := range count {
			name := opNames[op]
			if count > 1 {
				name = fmt.Sprint(name, " ", lane)
			}
			names = append(names, traceEvent{Name: "thread_name", Phase: "M", Process: 1, Thread: len(names), Args: traceArgs{Name: name}})
		}
	}
	f := newFileWriter(out)
	f.printf(`{"displayTimeUnit": "ms"`)
	f.list("traceEvents", len(names)+len(p.Steps), func(i int) any {
		if i < len(names) {
			return names[i]
		}
		i -= len(names)
		s, span := &p.Steps[i], timeline.Spans[i]
		// Slices on one track must not overlap, however a viewer rounds, so each ends a nanosecond early.
		start, end := math.Round(span.Start*1e9), math.Round(span.End*1e9)-1
		event := traceEvent{
			Name: s.subject(w), Category: s.Op.String(), Phase: "X", Start: start / 1e3, Duration: max(0, end-start) / 1e3,
			Process: 1, Thread: firstThread[s.Op] + span.Lane, Args: traceArgs{Step: &i},
		}
		if s.Op == Run {
			event.Args.Task = &s.Task
		} else {
			event.Args.Bytes, event.Args.Offset = &w.Arrays[s.Places[0].Array].Bytes, &s.Places[0].Offset
		}
		return event
	})
	return f.finish()
}

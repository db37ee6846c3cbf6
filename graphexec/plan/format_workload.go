package plan

import (
	"errors"
	"fmt"
	"io"

	"github.com/cuflume/cuflume/internal/jsonfile"
)

// In a file, arrays are referred to by name. Pointers tell a missing field from a zero.
type (
	arrayRecord struct {
		Name     *string  `json:"name"`
		Bytes    *whole   `json:"bytes"`
		Input    bool     `json:"input"`
		Output   bool     `json:"output"`
		Resident bool     `json:"resident,omitempty"`
		Overlaps []string `json:"overlaps,omitempty"`
	}
	taskRecord struct {
		Name    string   `json:"name"`
		Seconds *float64 `json:"seconds"`
		Reads   []string `json:"reads"`
		Writes  []string `json:"writes"`
		Stage   whole    `json:"stage,omitempty"`
	}
)

// ReadWorkload reads and validates a workload in the JSON format of docs/formats.md.
func ReadWorkload(in io.Reader) (*Workload, error) {
	w, err := readWorkload(in)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidWorkload, err)
	}
	if err := w.Validate(); err != nil {
		return nil, err
	}
	return w, nil
}

func readWorkload(in io.Reader) (*Workload, error) {
	var (
		w        Workload
		index    = map[string]int{}
		overlaps [][]string
		tasks    []taskRecord
	)
	addArray := func(a *arrayRecord) error {
		if a.Name == nil || a.Bytes == nil {
			return errors.New(`an array needs a "name" and its "bytes"`)
		}
		if other, taken := index[*a.Name]; taken {
			return fmt.Errorf("the name %.80q is taken by array %d", *a.Name, other)
		}
		index[*a.Name], overlaps = len(w.Arrays), append(overlaps, a.Overlaps)
		w.Arrays = append(w.Arrays, Array{Name: *a.Name, Bytes: int64(*a.Bytes), Input: a.Input, Output: a.Output, Resident: a.Resident})
		return nil
	}
	addTask := func(t *taskRecord) error {
		if t.Seconds == nil {
			return errors.New(`a task needs its "seconds"`)
		}
		tasks = append(tasks, *t)
		return nil
	}
	if err := fileFormat.Read(in,
		jsonfile.Field{Name: "link", Read: jsonfile.Into(&w.Link)},
		jsonfile.Field{Name: "arrays", Read: jsonfile.List(maxItems, addArray)},
		jsonfile.Field{Name: "tasks", Read: jsonfile.List(maxItems, addTask)},
	); err != nil {
		return nil, err
	}

	var unknown error
	resolve := func(names []string) (arrays []int) {
		for _, name := range names {
			a, known := index[name]
			if !known {
				unknown = fmt.Errorf("names the array %.80q, which is not among the arrays", name)
			}
			arrays = append(arrays, a)
		}
		return arrays
	}
	for a, names := range overlaps {
		if w.Arrays[a].Overlaps = resolve(names); unknown != nil {
			return nil, fmt.Errorf("%s %w", w.describeArray(a), unknown)
		}
	}
	for t, task := range tasks {
		w.Tasks = append(w.Tasks, Task{Name: task.Name, Seconds: *task.Seconds, Reads: resolve(task.Reads), Writes: resolve(task.Writes), Stage: int(task.Stage)})
		if unknown != nil {
			return nil, fmt.Errorf("%s %w", w.describeTask(t), unknown)
		}
	}
	return &w, nil
}

// Write writes a valid workload as JSON. The file needs unique array names, so a
// name that an earlier array has taken gets "#" and the array's position appended.
func (w *Workload) Write(out io.Writer) error {
	if err := w.Validate(); err != nil {
		return err
	}
	names, taken := make([]string, len(w.Arrays)), make(map[string]bool, len(w.Arrays))
	for a := range w.Arrays {
		name := string([]rune(w.Arrays[a].Name)) // as JSON will spell invalid UTF-8
		for taken[name] {
			name = fmt.Sprint(name, "#", a)
		}
		names[a], taken[name] = name, true
	}
	named := func(arrays []int) []string {
		list := make([]string, len(arrays))
		for i, a := range arrays {
			list[i] = names[a]
		}
		return list
	}
	f := newFileWriter(out)
	f.printf("{\"version\": %d,\n\"link\": ", fileFormat.Version)
	f.value(w.Link)
	f.list("arrays", len(w.Arrays), func(i int) any {
		a := &w.Arrays[i]
		return arrayRecord{&names[i], (*whole)(&a.Bytes), a.Input, a.Output, a.Resident, named(a.Overlaps)}
	})
	f.list("tasks", len(w.Tasks), func(i int) any {
		t := &w.Tasks[i]
		return taskRecord{t.Name, &t.Seconds, named(t.Reads), named(t.Writes), whole(t.Stage)}
	})
	return f.finish()
}

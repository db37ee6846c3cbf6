// Survey plans the generated programs whose names match its argument, or all of them.
// For each it prints the time over the floor with the usual and the thorough search, the
// time of the thorough plan's loads alone over the floor, and how long each search took.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"
	"time"

	"github.com/cuflume/cuflume/graphexec/plan"
	"github.com/cuflume/cuflume/internal/workloads/survey"
)

func main() {
	flag.Parse()
	wanted, err := regexp.Compile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("program\ttasks\tusual\tthorough\tloads\tusual_seconds\tthorough_seconds")
	for _, c := range survey.Cases() {
		name := c.Family + "/" + c.Name
		if !wanted.MatchString(name) {
			continue
		}
		w := c.Workload()
		usual, thorough := measure(w, c.Percent, false), measure(w, c.Percent, true)
		fmt.Printf("%s\t%d\t%.3f\t%.3f\t%.3f\t%.2f\t%.2f\n", name, len(w.Tasks), usual.time, thorough.time, thorough.loads, usual.search.Seconds(), thorough.search.Seconds())
	}
}

type result struct {
	time, loads float64 // over the floor
	search      time.Duration
}

func measure(w *plan.Workload, percent int64, thorough bool) result {
	start := time.Now()
	p, err := plan.Make(context.Background(), w, plan.Options{Budget: w.Bytes() * percent / 100, Thorough: thorough})
	search := time.Since(start)
	if err == nil {
		err = plan.Check(w, p)
	}
	if err != nil {
		log.Fatal(err)
	}
	loaded, _ := p.Traffic(w)
	return result{plan.Simulate(w, p).Seconds / w.Floor(), float64(loaded) / w.Link.LoadBytesPerSecond / w.Floor(), search}
}

package bench

import (
	"context"
	"slices"
	"time"
)

// Time returns the seconds that work takes.
func Time(work func() error) (float64, error) {
	start := time.Now()
	err := work()
	return time.Since(start).Seconds(), err
}

// Median calls measure an odd number of times and returns the median of its results.
// Measure does its own set-up and checking around a call of [Time].
func Median(ctx context.Context, runs int, measure func() (float64, error)) (float64, error) {
	seconds, err := medians(ctx, runs, measure)
	if err != nil {
		return 0, err
	}
	return seconds[0], nil
}

// medians is [Median] for several measures, which take turns.
func medians(ctx context.Context, runs int, measures ...func() (float64, error)) ([]float64, error) {
	samples := make([][]float64, len(measures))
	for range runs {
		for i, measure := range measures {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			seconds, err := measure()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], seconds)
		}
	}
	middles := make([]float64, len(measures))
	for i, seconds := range samples {
		slices.Sort(seconds)
		middles[i] = seconds[runs/2]
	}
	return middles, nil
}

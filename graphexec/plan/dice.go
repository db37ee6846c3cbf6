package plan

import (
	"math/bits"
	"math/rand/v2"
)

// dice are seeded, and use only integers, so that every machine throws the same.
type dice struct{ *rand.PCG }

func (d dice) below(n int) int { return int(d.Uint64() % uint64(n)) }

// length returns a number from 1 to n, of any magnitude with equal chance.
func (d dice) length(n int) int { return 1 + d.below(n>>d.below(bits.Len(uint(n)))) }

// tolerance returns a number that is above n with a chance of one in 2 to the n.
func (d dice) tolerance() float64 {
	r := d.Uint64()
	return float64(bits.TrailingZeros64(r)) + float64(r>>48)/(1<<16)
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.below(len(choices))] }

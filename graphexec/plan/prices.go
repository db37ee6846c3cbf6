package plan

// prices estimate what an order costs in loads, one gap at a time. Between two uses
// an array either pays rent for its room or is loaded again, whichever is cheaper.
// Rent rises where the arena would overflow, and loads are dear where the device waits for them.
//
// As in score.go, conversions keep products from being fused with sums.
type prices struct {
	room     float64 // what arrays may hold between their uses
	meanLoad float64 // in seconds

	// All are by position.
	rent     []float64 // in seconds for each byte
	rentUpTo []float64
	toll     []float64 // the share of a load's time that counts
	held     []float64 // the change in the bytes that pay rent
	loading  []float64 // seconds
}

func newPrices(g *graph, budget int64) prices {
	const inFlight = 2.4 // arrays that are being loaded or stored
	room, load := g.meanUse()
	n, room := g.tasks(), max(float64(budget)/2, float64(budget)-float64(inFlight*room))
	return prices{
		room: room, meanLoad: load, rent: filled(n, load/room/2), rentUpTo: make([]float64, n+1),
		toll: filled(n, 1.0), held: make([]float64, n), loading: make([]float64, n),
	}
}

// load returns the cost of loading a life for a position.
func (p *prices) load(l *life, position int32) float64 {
	return float64(l.loadSeconds * p.toll[position])
}

// gap returns the cost of having a life at one position after its use at another, and the share of it
// that is loaded again. That share goes from 0 to 1 as the rent goes from a half to one and a half loads.
func (p *prices) gap(l *life, from, to int32) (cost, reloaded float64) {
	load := p.load(l, to)
	rent := min(1.5, float64(l.room)*(p.rentUpTo[to]-p.rentUpTo[from])/load)
	reloaded = max(0, rent-0.5)
	return float64(load * (rent - float64(reloaded*reloaded)/2)), reloaded
}

// note counts a gap towards the next adjustment.
func (p *prices) note(l *life, from, to int32) {
	_, reloaded := p.gap(l, from, to)
	kept := float64((1 - reloaded) * float64(l.room))
	p.held[from] += kept
	p.held[to] -= kept
	p.loading[to] += float64(reloaded * l.loadSeconds)
}

// adjust moves the prices a step towards those that suit what has been noted.
func (p *prices) adjust(g *graph, order []int32) {
	const step, leastRent, leastToll, loadsAhead = 0.05, 0.02, 0.4, 3
	toward := func(from, to, share float64) float64 { return from + float64(share*(to-from)) }
	meanRent, ahead := p.rentUpTo[len(order)]/float64(len(order)), float64(loadsAhead*p.meanLoad)
	var held, lag float64
	for i, t := range order {
		held += p.held[i]
		rent := max(leastRent*p.meanLoad/p.room, toward(p.rent[i], float64(p.rent[i]*min(2, held/p.room)), step))
		p.rent[i] = toward(rent, meanRent, step/10)
		lag = max(0, min(lag, ahead)+p.loading[i]-g.seconds[t])
		p.loading[i] = lag
	}
	toll := leastToll
	for i := len(order) - 1; i >= 0; i-- {
		// A load counts in full if the device will wait before the link next idles.
		if p.loading[i] > ahead {
			toll = 1
		} else if p.loading[i] == 0 {
			toll = leastToll
		}
		p.toll[i] = toward(p.toll[i], toll, step/3)
		if i > 0 {
			p.rent[i], p.rent[i-1] = toward(p.rent[i], p.rent[i-1], 0.4), toward(p.rent[i-1], p.rent[i], 0.4)
		}
	}
	for i, rent := range p.rent {
		p.rentUpTo[i+1] = p.rentUpTo[i] + rent
	}
	clear(p.held)
	clear(p.loading)
}

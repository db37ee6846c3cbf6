package bench

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuflume/cuflume/cuda/cusolver"
	"github.com/cuflume/cuflume/internal/test/devicetest"
	"github.com/cuflume/cuflume/internal/test/testenv"
)

func TestGPUDenseCasesPassTheirAudits(t *testing.T) {
	s := &Session{Device: devicetest.GPU(t)}
	defer func() { assert.NoError(t, s.Close()) }()
	testenv.Need(t, cusolver.Available())
	c, err := newCholeskyBench(t.Context(), s, 8192)
	require.NoError(t, err)
	_, err = c.predicted()
	assert.NoError(t, err)
	r, err := c.inPlace(20)
	require.NoError(t, err)
	assert.Greater(t, r.Figures["loaded_bytes"], float64(c.budget(100)))
	_, err = withProduct(t.Context(), s.Device, 4096, compareWithXt)
	assert.NoError(t, err)
}

package nvrtc

/*
#cgo CFLAGS: -I${SRCDIR}/../../internal/native/cudalib
#define STATUS nvrtcResult
#include "abi.h"
#include "bindings.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/cuflume/cuflume/cuda"
	"github.com/cuflume/cuflume/internal/native/cudalib"
)

var load = cudalib.NVRTC.Loader(C.GoString(C.function_names()), unsafe.Slice(C.function_table(), C.function_count))

// Available loads NVRTC, or says why it cannot.
func Available() error { return load() }

// architectures lists what the compiler supports, as 10 * major + minor.
func architectures() ([]int, error) {
	var count C.int
	if err := check("nvrtcGetNumSupportedArchs", C.go_nvrtcGetNumSupportedArchs(&count)); err != nil {
		return nil, err
	}
	archs := make([]C.int, count)
	if err := check("nvrtcGetSupportedArchs", C.go_nvrtcGetSupportedArchs(unsafe.SliceData(archs))); err != nil {
		return nil, err
	}
	list := make([]int, count)
	for i, arch := range archs {
		list[i] = int(arch)
	}
	return list, nil
}

func compile(source string, s *settings) ([]byte, error) {
	defer keepSignals()()
	var pinner runtime.Pinner
	defer pinner.Unpin()
	cStrings := func(texts ...string) **C.char {
		list := make([]*C.char, len(texts)+1)
		for i, text := range texts {
			list[i] = (*C.char)(unsafe.Pointer(&append([]byte(text), 0)[0]))
			pinner.Pin(list[i])
		}
		return &list[0]
	}
	var p C.nvrtcProgram
	if err := check("nvrtcCreateProgram", C.go_nvrtcCreateProgram(&p, *cStrings(source), *cStrings("source.cu"),
		C.int(len(s.headerNames)), cStrings(s.headerTexts...), cStrings(s.headerNames...))); err != nil {
		return nil, err
	}
	defer C.go_nvrtcDestroyProgram(&p)

	if result := C.go_nvrtcCompileProgram(p, C.int(len(s.flags)), cStrings(s.flags...)); result != C.NVRTC_SUCCESS {
		text, _ := fetch("nvrtcGetProgramLog", // The failure is reported with or without it.
			func(size *C.size_t) C.nvrtcResult { return C.go_nvrtcGetProgramLogSize(p, size) },
			func(to *C.char) C.nvrtcResult { return C.go_nvrtcGetProgramLog(p, to) })
		log := strings.TrimRight(string(text), "\x00\n")
		if result == C.NVRTC_ERROR_COMPILATION || result == C.NVRTC_ERROR_INVALID_OPTION {
			return nil, &CompileError{Log: log}
		}
		return nil, fmt.Errorf("%w\n%s", check("nvrtcCompileProgram", result), log)
	}
	cubin, err := fetch("nvrtcGetCUBIN",
		func(size *C.size_t) C.nvrtcResult { return C.go_nvrtcGetCUBINSize(p, size) },
		func(to *C.char) C.nvrtcResult { return C.go_nvrtcGetCUBIN(p, to) })
	if err != nil || len(cubin) > 0 {
		return cubin, err
	}
	return fetch("nvrtcGetPTX",
		func(size *C.size_t) C.nvrtcResult { return C.go_nvrtcGetPTXSize(p, size) },
		func(to *C.char) C.nvrtcResult { return C.go_nvrtcGetPTX(p, to) })
}

// fetch reads one of a program's outputs through its pair of calls.
func fetch(call string, size func(*C.size_t) C.nvrtcResult, get func(*C.char) C.nvrtcResult) ([]byte, error) {
	var n C.size_t
	if err := check(call+"Size", size(&n)); err != nil || n == 0 {
		return nil, err
	}
	data := make([]byte, n)
	if err := check(call, get((*C.char)(unsafe.Pointer(&data[0])))); err != nil {
		return nil, err
	}
	return data, nil
}

func check(call string, result C.nvrtcResult) error {
	if result == C.NVRTC_SUCCESS {
		return nil
	}
	return &cuda.Error{Call: call, Code: int(result), Name: fmt.Sprintf("nvrtcResult %d", result),
		Err: errors.New("the compiler itself failed: check that the CUDA toolkit is complete, with libnvrtc-builtins")}
}

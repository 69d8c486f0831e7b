"""Lets onnxruntime-gpu list its kernels and place a model's nodes on Linux, without a GPU.

    python -m tests.oracles.cuda_stand_ins PACKAGES LIBRARIES

PACKAGES is a folder that onnxruntime-gpu is installed in. This compiles stand-ins for NVIDIA's
libraries into LIBRARIES, for `LD_LIBRARY_PATH`. They allocate and copy, and compute nothing.
"""

import re
import subprocess
import sys
from pathlib import Path

_ALLOCATE = "(void **p, size_t n) { return posix_memalign(p, 256, n); }"
_COPY = "(void *to, void *from, size_t n) { memmove(to, from, n); return 0; }"
BODIES = {
    "cudaGetDeviceCount": "(int *n) { *n = 1; return 0; }",
    "cudnnCreate": "(void **handle) { *handle = malloc(8); return 0; }",
    "cudaGetDevice": "(int *n) { *n = 0; return 0; }",
    # The size of a warp, the threads of a block, the processors and the compute capability.
    "cudaGetDeviceProperties": """(int *p) {
        memset(p, 0, 900); p[77] = 32; p[80] = 1024; p[96] = 64; p[90] = 9; return 0; }""",
    "cudaMemGetInfo": "(size_t *unused, size_t *all) { *unused = *all = 1ul << 34; return 0; }",
    **dict.fromkeys(("cudaMalloc", "cudaMallocHost"), _ALLOCATE),
    **dict.fromkeys(("cudaFree", "cudaFreeHost"), "(void *p) { free(p); return 0; }"),
    **dict.fromkeys(("cudaMemcpy", "cudaMemcpyAsync"), _COPY),
}
# The providers look cuDNN's functions up by name, so the table of symbols lacks those.
_CUDA = rb"(?:__)?cu(?:da|blas|dnn|rand)?[A-Z]"
_TENSORRT = rb"createInfer|createNvOnnx|getInferLib|getPluginReg"
FUNCTIONS = rb"(?<=\0)(?:%b|%b)\w+(?=\0)" % (_CUDA, _TENSORRT)
LIBRARIES = rb"lib(?:cu|nv)\w+\.so\.\d+"


def build(packages, folder):
    files = Path(packages).glob("onnxruntime/capi/libonnxruntime_providers_*.so")
    data = b"".join(map(Path.read_bytes, files))
    functions, libraries = (
        {x.decode() for x in re.findall(p, data)} for p in (FUNCTIONS, LIBRARIES)
    )
    functions |= {name.lstrip("_") for name in functions}  # such a name shares its bytes
    source = "".join(f"long {name}{BODIES.get(name, '() { return 0; }')}\n" for name in functions)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in libraries:
        command = ["cc", "-shared", "-fPIC", "-include", "stdlib.h", "-include", "string.h"]
        command += ["-xc", "-", f"-Wl,-soname,{name},--default-symver", "-o", Path(folder, name)]
        subprocess.run(command, input=source, text=True, check=True)


if __name__ == "__main__":
    build(*sys.argv[1:])

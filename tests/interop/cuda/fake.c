// Stand-ins for NVIDIA's driver, NVRTC and cuBLAS. They allocate and copy, run no kernels, and
// enforce the rules of stream capture and of fork. Each build defines one of:
//
//   DRIVER  its version of CUDA, such as 12040, with ARCHITECTURE, such as 90
//   NVRTC   its version, such as 1204. It knows sm_70, sm_80 and sm_90
//   CUBLAS  its major version
//   STUB    the toolkit's stub of the driver, which does not start

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef DRIVER
#define SHARED _Atomic long
#else
#define SHARED extern _Atomic long
#endif

// Set by tests.
SHARED fake_captured_stream, fake_is_busy, fake_lacks_concurrent_access, fake_negates;
SHARED fake_create_status, fake_gemm_status;
// Read by tests.
SHARED fake_invalidations, fake_blocks, fake_modules, fake_launches, fake_unoptimised_loads;
SHARED fake_products, fake_compute_type, fake_cublas_version;
SHARED fake_graphs, fake_graph_launches, fake_node_updates;

int fake_unsafe_call(void);
int fake_use_stream(long stream);

#ifdef STUB
int cuInit(unsigned flags) { return 34; }
#endif

#ifdef DRIVER
enum { LEGACY_STREAM = 1, RELAXED = 2, CAPTURE_UNSUPPORTED = 900, MAX_BLOCKS = 256 };

static pid_t owner;
static _Thread_local int mode;
static _Thread_local void *current;
static _Atomic long streams = 1000;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { char *start; size_t bytes; int type; } blocks[MAX_BLOCKS];

static int invalidate(void) { fake_invalidations++; return CAPTURE_UNSUPPORTED; }

// A call that a capture in the global mode forbids to every thread that is not in the relaxed one.
int fake_unsafe_call(void) {
    if (getpid() != owner) abort();
    return fake_captured_stream && mode != RELAXED ? invalidate() : 0;
}

int fake_use_stream(long stream) {
    if (getpid() != owner) abort();
    int conflicts = stream == fake_captured_stream || stream <= LEGACY_STREAM;
    return fake_captured_stream && conflicts ? invalidate() : 0;
}

static int allocate(void **start, size_t bytes, int type) {
    int status = fake_unsafe_call(), i = 0;
    if (status) return status;
    pthread_mutex_lock(&lock);
    while (blocks[i].start) if (++i == MAX_BLOCKS) abort();
    *start = blocks[i].start = aligned_alloc(256, bytes);
    blocks[i].bytes = bytes, blocks[i].type = type, fake_blocks++;
    pthread_mutex_unlock(&lock);
    return 0;
}

static int release(void *start) {
    int status = fake_unsafe_call(), i = 0;
    if (status) return status;
    pthread_mutex_lock(&lock);
    while (blocks[i].start != start) if (++i == MAX_BLOCKS) abort();
    free(start), blocks[i].start = NULL, fake_blocks--;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuInit(unsigned flags) { owner = getpid(); return 0; }
int cuDriverGetVersion(int *version) { *version = DRIVER; return 0; }
int cuGetErrorName(int code, const char **text) { *text = "FAKE"; return 0; }
int cuGetErrorString(int code, const char **text) { *text = "a fake error"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int room, int device) { strcpy(name, "Fake"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 1 << 30; return 0; }
int cuDeviceGetAttribute(int *value, int name, int device) {
    switch (name) {
    case 16: case 41: *value = 1; break;
    case 75: *value = ARCHITECTURE / 10; break;
    case 76: *value = ARCHITECTURE % 10; break;
    case 89: *value = !fake_lacks_concurrent_access; break;
    default: *value = 0;
    }
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &owner; return fake_unsafe_call(); }
int cuCtxGetCurrent(void **context) { if (getpid() != owner) abort(); *context = current; return 0; }
int cuCtxSetCurrent(void *context) { current = context; return 0; }
int cuCtxPushCurrent_v2(void *context) { abort(); }
int cuCtxPopCurrent_v2(void **context) { abort(); }
int cuCtxSynchronize(void) { return fake_captured_stream ? invalidate() : 0; }
int cuThreadExchangeStreamCaptureMode(int *other) { int old = mode; mode = *other, *other = old; return 0; }

int cuMemAlloc_v2(void **start, size_t bytes) { return allocate(start, bytes, 2); }
int cuMemHostAlloc(void **start, size_t bytes, unsigned flags) { return allocate(start, bytes, 1); }
int cuMemFree_v2(void *start) { return release(start); }
int cuMemFreeHost(void *start) { return release(start); }
int cuMemcpyAsync(void *to, void *from, size_t bytes, long stream) {
    memcpy(to, from, bytes);
    return fake_use_stream(stream);
}
int cuPointerGetAttributes(unsigned count, int *names, void **places, char *address) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < MAX_BLOCKS; i++) {
        if (!blocks[i].start || (uintptr_t)(address - blocks[i].start) >= blocks[i].bytes) continue;
        for (unsigned j = 0; j < count; j++) switch (names[j]) {
        case 2: *(int *)places[j] = blocks[i].type; break;
        case 3: *(char **)places[j] = address; break;
        case 11: *(char **)places[j] = blocks[i].start; break;
        case 12: *(size_t *)places[j] = blocks[i].bytes; break;
        }
    }
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuStreamCreate(long *stream, unsigned flags) { *stream = streams++; return flags != 1; }
int cuStreamDestroy_v2(long stream) { return fake_use_stream(stream); }
int cuStreamGetCtx(long stream, void **context) { *context = &owner; return 0; }
int cuStreamIsCapturing(long stream, int *status) {
    *status = stream == fake_captured_stream;
    return fake_captured_stream && stream <= LEGACY_STREAM ? 906 : 0;
}
int cuStreamSynchronize(long stream) { return fake_unsafe_call() ?: fake_use_stream(stream); }
int cuStreamQuery(long stream) { return cuStreamSynchronize(stream) ?: fake_is_busy ? 600 : 0; }
int cuStreamWaitEvent(long stream, void *event, unsigned flags) { return fake_use_stream(stream); }
int cuEventCreate(void **event, unsigned flags) { *event = &owner; return 0; }
int cuEventDestroy_v2(void *event) { return 0; }
int cuEventRecord(void *event, long stream) { return fake_use_stream(stream); }
int cuEventSynchronize(void *event) { return fake_unsafe_call(); }

int cuModuleLoadDataEx(void **module, const void *image, unsigned count, int *names, void **values) {
    fake_unoptimised_loads += count == 1 && names[0] == 7 && values[0] == NULL;
    *module = &owner, fake_modules++;
    return fake_unsafe_call();
}
int cuModuleUnload(void *module) { fake_modules--; return fake_unsafe_call(); }
int cuModuleGetFunction(void **kernel, void *module, const char *name) { *kernel = module; return 0; }
int cuFuncGetAttribute(int *value, int name, void *kernel) { *value = 1024; return 0; }
int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, long stream, void **args, void **extra) {
    fake_launches++;
    return fake_use_stream(stream);
}

// A graph is the number of its nodes.
int cuGraphCreate(long **graph, unsigned flags) { *graph = calloc(1, sizeof(long)); return 0; }
int cuGraphDestroy(long *graph) { free(graph); return 0; }
int cuGraphAddKernelNode(long *node, long *graph, long *after, size_t count, void *params) {
    *node = ++*graph;
    return count != (*node > 1) || count && *after != *node - 1;
}
int cuGraphInstantiateWithFlags(long *executable, long *graph, unsigned long long flags) {
    *executable = *graph, fake_graphs++;
    return fake_unsafe_call();
}
int cuGraphExecDestroy(long executable) { fake_graphs--; return fake_unsafe_call(); }
int cuGraphExecKernelNodeSetParams(long executable, long node, void *params) {
    fake_node_updates++;
    return node > executable;
}
int cuGraphLaunch(long executable, long stream) {
    fake_launches += executable, fake_graph_launches++;
    return fake_use_stream(stream);
}
#endif

#ifdef NVRTC
static const char *ptx(void) { return fake_negates ? "neg.s32 %r1, %r2;\nmax.s32 %r3, %r1, %r4;" : ""; }

int nvrtcVersion(int *major, int *minor) { *major = NVRTC / 100, *minor = NVRTC % 100; return 0; }
int nvrtcGetNumSupportedArchs(int *count) { *count = 3; return 0; }
int nvrtcGetSupportedArchs(int *into) { into[0] = 70, into[1] = 80, into[2] = 90; return 0; }
const char *nvrtcGetErrorString(int code) { return "a fake error"; }
int nvrtcCreateProgram(void **unit, const char *source, const char *name, int count,
                       const char **headers, const char **names) { return 0; }
int nvrtcDestroyProgram(void **unit) { return 0; }
int nvrtcCompileProgram(void *unit, int count, const char **options) { return 0; }
int nvrtcGetCUBINSize(void *unit, size_t *size) { *size = 4; return 0; }
int nvrtcGetCUBIN(void *unit, char *into) { memcpy(into, "\177ELF", 4); return 0; }
int nvrtcGetPTXSize(void *unit, size_t *size) { *size = strlen(ptx()) + 1; return 0; }
int nvrtcGetPTX(void *unit, char *into) { strcpy(into, ptx()); return 0; }
int nvrtcGetProgramLogSize(void *unit, size_t *size) { *size = 0; return 0; }
int nvrtcGetProgramLog(void *unit, char *into) { return 0; }
#endif

#ifdef CUBLAS
int cuCtxSynchronize(void);

int cublasGetProperty(int name, int *value) { *value = CUBLAS; return 0; }
int cublasCreate_v2(long **handle) {
    if (fake_create_status || fake_unsafe_call()) return fake_create_status ?: 1;
    *handle = calloc(1, sizeof(long));
    return 0;
}
int cublasDestroy_v2(long *handle) { return cuCtxSynchronize(); }
int cublasSetStream_v2(long *handle, long stream) { *handle = stream; return 0; }
int cublasSetMathMode(long *handle, int mode) { return 0; }
int cublasSsyrk_v2() { abort(); }
int cublasDsyrk_v2() { abort(); }
int cublasStrsm_v2() { abort(); }
int cublasDtrsm_v2() { abort(); }
int cublasCtrsm_v2() { abort(); }
int cublasZtrsm_v2() { abort(); }
int cublasGemmStridedBatchedEx(long *handle, int a_op, int b_op, int m, int n, int k, void *alpha,
                               void *a, int a_type, int a_pitch, long long a_stride,
                               void *b, int b_type, int b_pitch, long long b_stride, void *beta,
                               void *c, int c_type, int c_pitch, long long c_stride,
                               int batches, int compute, int algorithm) {
    if (fake_gemm_status) return fake_gemm_status;
    fake_products++, fake_compute_type = compute, fake_cublas_version = CUBLAS;
    return fake_unsafe_call() || fake_use_stream(*handle) ? 13 : 0;
}
#endif

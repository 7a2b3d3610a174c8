// As much of CUDA C as the kernels use, for g++. Anything else fails to compile.

#define __device__
#define __global__
#define __shared__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)

struct Dimension {
    unsigned x;
};

namespace emulator {
[[gnu::const]] Dimension thread(), block(), threads(), blocks();
int barrier(int line, bool vote);  // gives the number of votes
int shuffle(int line, unsigned mask, int value, int lane);
unsigned ballot(int line, unsigned mask, bool vote);
template <typename Word> Word add(Word* address, Word amount);
unsigned compare_and_swap(unsigned* address, unsigned expected, unsigned value);
}  // namespace emulator

#define threadIdx emulator::thread()
#define blockIdx emulator::block()
#define blockDim emulator::threads()
#define gridDim emulator::blocks()
#define __syncthreads() emulator::barrier(__LINE__, 0)
#define __syncthreads_or(vote) (emulator::barrier(__LINE__, vote) > 0)
#define __syncthreads_count(vote) emulator::barrier(__LINE__, vote)
#define __ballot_sync(mask, vote) emulator::ballot(__LINE__, mask, vote)
#define __shfl_sync(mask, value, lane) emulator::shuffle(__LINE__, mask, value, (lane) % 32)
#define __shfl_up_sync(mask, value, delta) \
    emulator::shuffle(__LINE__, mask, value, threadIdx.x % 32 - (delta))
#define atomicAdd emulator::add
#define atomicCAS emulator::compare_and_swap

#define __ffs __builtin_ffs
#define __float_as_uint(value) __builtin_bit_cast(unsigned, value)
#define __uint_as_float(bits) __builtin_bit_cast(float, bits)
#define __longlong_as_double(bits) __builtin_bit_cast(double, bits)

extern "C" double sqrt(double), frexp(double, int*);
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ULL * a * b >> 32; }
template <typename Number> Number min(Number a, Number b) { return a < b ? a : b; }
template <typename Number> Number max(Number a, Number b) { return a < b ? b : a; }

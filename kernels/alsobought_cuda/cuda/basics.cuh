// What every kernel uses. Each kernel takes one struct, which the host fills by field name.

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

__device__ __forceinline__ int lane() { return threadIdx.x % WARP; }
__device__ __forceinline__ int warp() { return threadIdx.x / WARP; }
__device__ __forceinline__ int warps() { return blockDim.x / WARP; }

// The first place from `begin` to `end` that holds more than `value`, or `end`.
template <typename Value, typename Place>
__device__ __forceinline__ Place first_above(const Value* ascending, Place begin, Place end, Value value) {
    while (begin < end) {
        Place middle = begin + (end - begin) / 2;
        if (ascending[middle] > value) {
            end = middle;
        } else {
            begin = middle + 1;
        }
    }
    return begin;
}

// A place below `size`, by Fibonacci hashing, which spreads consecutive numbers evenly.
__device__ __forceinline__ unsigned scattered(unsigned number, unsigned size) {
    return __umulhi(number * 2654435769u, size);
}

// A neighbour as one number that is larger for the higher score, and then for the smaller column.
// Positive floats are ordered as their bits are.
using Key = unsigned long long;

__device__ __forceinline__ Key key_of(float score, int column) {
    return Key(__float_as_uint(score)) << 32 | ~unsigned(column);
}
__device__ __forceinline__ float score_of(Key key) { return __uint_as_float(unsigned(key >> 32)); }
__device__ __forceinline__ int column_of(Key key) { return int(~unsigned(key)); }

extern __shared__ unsigned long long shared_memory[];

// Hands out a block's shared memory. `Team.shared_bytes` on the host adds up the same arrays.
// Each is a whole number of 8-byte words, but for the last.
struct Arena {
    void* next = shared_memory;

    template <typename Element> __device__ Element* take(int count) {
        Element* taken = static_cast<Element*>(next);
        next = taken + count;
        return taken;
    }
};

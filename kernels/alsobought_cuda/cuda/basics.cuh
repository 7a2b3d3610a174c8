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

// A neighbour as one number that is larger for the higher score, and then for the smaller column.
// Positive floats are ordered as their bits are.
using Key = unsigned long long;

__device__ __forceinline__ Key key_of(float score, int column) {
    return Key(__float_as_uint(score)) << 32 | ~unsigned(column);
}
__device__ __forceinline__ float score_of(Key key) { return __uint_as_float(unsigned(key >> 32)); }
__device__ __forceinline__ int column_of(Key key) { return int(~unsigned(key)); }

// Sharing out updates evenly between the threads of a block.
//
// Histories run from one item to a robot's whole catalogue, so they are not dealt out to threads or warps.
// A block lays them end to end, as many at a time as it has threads, and each warp takes an equal stretch.

constexpr int IN_FLIGHT = 4;  // loads that a thread starts before it uses one: hides latency, costs registers

// What one buyer adds to one column: `left * right`.
struct Update {
    int column;  // -1 for nothing
    int left, right;
};

// Consecutive entries of an array, without `end`.
struct Span {
    long long begin, end;
};

// The sum of `value` over this lane and those before it.
__device__ __forceinline__ int running_total(int value) {
    for (int distance = 1; distance < WARP; distance *= 2) {
        int earlier = __shfl_up_sync(WHOLE_WARP, value, distance);
        if (lane() >= distance) value += earlier;
    }
    return value;
}

// One span from each thread, end to end, in shared memory.
struct Lineup {
    long long* shifts;  // for each span: from a position in the line-up to its entry
    int* ends;          // for each span: the position after its last
    int* warp_totals;
    int longest;  // the most entries of a span at a time, which keeps positions within 32 bits

    __device__ Lineup(Arena& arena, int longest_span)
        : shifts(arena.take<long long>(blockDim.x)),
          ends(arena.take<int>(blockDim.x)),
          warp_totals(arena.take<int>(WARP)),
          longest(longest_span) {}

    // Lays out `length` entries from `begin` on for each thread. Returns the length of them all.
    __device__ __forceinline__ int lay_out(long long begin, int length) const {
        int end = running_total(length);
        if (lane() == WARP - 1) warp_totals[warp()] = end;
        __syncthreads();
        int warp_total = lane() < warps() ? warp_totals[lane()] : 0;
        int warp_end = running_total(warp_total);
        end += __shfl_sync(WHOLE_WARP, warp_end - warp_total, warp());
        ends[threadIdx.x] = end;
        shifts[threadIdx.x] = begin - (end - length);
        __syncthreads();
        return __shfl_sync(WHOLE_WARP, warp_end, WARP - 1);
    }

    // Calls `use(source.read(visit, entry))` for every entry of every thread's span. Thread t brings the span
    // of visit `first_visit + t`. Returns false, in every thread, if a call did.
    template <typename Source, typename Use>
    __device__ __forceinline__ bool for_each_update(const Source& source, long long first_visit, Span span,
                                                    Use use) const {
        do {
            int length = int(min(span.end - span.begin, 1LL * longest));
            int total = lay_out(span.begin, length);
            if (__syncthreads_or(!walk_stretch(source, first_visit, total, use))) return false;
            span.begin += length;
        } while (__syncthreads_or(span.begin < span.end));
        return true;
    }

    template <typename Source, typename Use>
    __device__ __forceinline__ bool walk_stretch(const Source& source, long long first_visit, int total,
                                                 Use use) const {
        int stretch = (total + blockDim.x - 1) / blockDim.x * WARP;
        int position = warp() * stretch + lane();
        int stop = min(total, (warp() + 1) * stretch);
        if (position >= stop) return true;

        int owner = first_above(ends, 0, int(blockDim.x), position);
        int owner_end = ends[owner];
        long long shift = shifts[owner];
        while (position < stop) {
            Update updates[IN_FLIGHT];
#pragma unroll
            for (int nth = 0; nth < IN_FLIGHT; ++nth, position += WARP) {
                updates[nth] = {-1, 0, 0};
                if (position >= stop) continue;
                if (position >= owner_end) {
                    do owner_end = ends[++owner];
                    while (position >= owner_end);
                    shift = shifts[owner];
                }
                updates[nth] = source.read(first_visit + owner, shift + position);
            }
#pragma unroll
            for (int nth = 0; nth < IN_FLIGHT; ++nth) {
                if (updates[nth].column >= 0 && !use(updates[nth])) return false;
            }
        }
        return true;
    }
};

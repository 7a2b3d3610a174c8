// Counting: every buyer of the row adds their history to the tally.
//
// Histories run from one item to a robot's whole catalogue, so they are not dealt out to threads or warps.
// A block lays them end to end, as many at a time as it has threads, and each warp takes an equal stretch.

constexpr int IN_FLIGHT = 4;  // loads that a thread starts before it uses one: hides latency, costs registers

// The histories of up to `blockDim.x` buyers, end to end, in shared memory.
struct Lineup {
    long long* shifts;  // for each buyer: from a position in the line-up to its entry of `histories`
    int* ends;          // for each buyer: the position after their last
    int* warp_totals;
};

// What one buyer adds to one column: `left * right`.
struct Update {
    int column;  // -1 for nothing
    int left, right;
};

// The number of spans that hold the closest purchases of two entries.
__device__ __forceinline__ int grade(const TopK& job, long long left_entry, long long right_entry) {
    const long long* left = job.left_times + job.left_time_starts[left_entry];
    const long long* left_end = job.left_times + job.left_time_starts[left_entry + 1];
    const long long* right = job.right_times + job.right_time_starts[right_entry];
    const long long* right_end = job.right_times + job.right_time_starts[right_entry + 1];
    unsigned long long closest = ~0ULL;
    while (left < left_end && right < right_end) {
        unsigned long long from = *left, to = *right;
        if (*right > *left) {
            closest = min(closest, to - from);
            ++left;
        } else {
            if (!job.ordered) closest = min(closest, from - to);
            ++right;
        }
    }
    int holding = 0;
    for (int span = 0; span < job.span_count; ++span)
        holding += closest <= (unsigned long long)job.spans[span];
    return holding;
}

__device__ __forceinline__ Update read_update(const TopK& job, long long buyer, long long entry) {
    Update update = {job.histories[entry], 1, 1};
    if constexpr (COUNTING == WEIGHTS) {
        if (job.buyer_values) update.left = job.buyer_values[buyer];
        if (job.history_values) update.right = job.history_values[entry];
    }
    if constexpr (COUNTING == WINDOWS) {
        update.left = grade(job, job.origins[buyer], entry);
        if (update.left == 0) update.column = -1;
    }
    return update;
}

// The sum of `value` over this lane and those before it.
__device__ __forceinline__ int running_total(int value) {
    for (int distance = 1; distance < WARP; distance *= 2) {
        int earlier = __shfl_up_sync(WHOLE_WARP, value, distance);
        if (lane() >= distance) value += earlier;
    }
    return value;
}

// Each thread brings `length` entries from `begin` on. Returns the length of them all.
__device__ __forceinline__ int line_up(const Lineup& lineup, long long begin, int length) {
    int end = running_total(length);
    if (lane() == WARP - 1) lineup.warp_totals[warp()] = end;
    __syncthreads();
    int warp_total = lane() < warps() ? lineup.warp_totals[lane()] : 0;
    int warp_end = running_total(warp_total);
    end += __shfl_sync(WHOLE_WARP, warp_end - warp_total, warp());
    lineup.ends[threadIdx.x] = end;
    lineup.shifts[threadIdx.x] = begin - (end - length);
    __syncthreads();
    return __shfl_sync(WHOLE_WARP, warp_end, WARP - 1);
}

// Adds this warp's stretch of the line-up. Returns false if a column found no slot.
__device__ __forceinline__ bool add_stretch(const TopK& job, const Tally& tally, const Lineup& lineup,
                                            long long first_buyer, int total) {
    int stretch = (total + blockDim.x - 1) / blockDim.x * WARP;
    int position = warp() * stretch + lane();
    int stop = min(total, (warp() + 1) * stretch);
    if (position >= stop) return true;

    int owner = first_above(lineup.ends, 0, int(blockDim.x), position);
    int owner_end = lineup.ends[owner];
    long long shift = lineup.shifts[owner];
    while (position < stop) {
        Update updates[IN_FLIGHT];
#pragma unroll
        for (int nth = 0; nth < IN_FLIGHT; ++nth, position += WARP) {
            updates[nth] = {-1, 0, 0};
            if (position >= stop) continue;
            if (position >= owner_end) {
                do owner_end = lineup.ends[++owner];
                while (position >= owner_end);
                shift = lineup.shifts[owner];
            }
            updates[nth] = read_update(job, first_buyer + owner, shift + position);
        }
#pragma unroll
        for (int nth = 0; nth < IN_FLIGHT; ++nth) {
            if (updates[nth].column < 0) continue;
            int slot = tally.claim(updates[nth].column, job.most_probes);
            if (slot < 0) return false;
            tally.add(slot, 1LL * updates[nth].left * updates[nth].right);
        }
    }
    return true;
}

// Fills the tally. Returns false, in every thread, if the tile holds too many of the row's columns.
__device__ __forceinline__ bool count(const TopK& job, int row, const Tally& tally, const Lineup& lineup) {
    tally.clear();
    long long last_buyer = job.buyer_starts[row + 1];
    for (long long first_buyer = job.buyer_starts[row]; first_buyer < last_buyer; first_buyer += blockDim.x) {
        long long begin = 0, end = 0;
        if (first_buyer + threadIdx.x < last_buyer) {
            int customer = job.buyers[first_buyer + threadIdx.x];
            begin = job.history_starts[customer];
            end = job.history_starts[customer + 1];
            if (tally.first > 0) begin = first_above(job.histories, begin, end, tally.first - 1);
            if (tally.last < job.columns) end = first_above(job.histories, begin, end, tally.last - 1);
        }
        // Giving up on a history that outnumbers the slots also keeps positions within 32 bits.
        bool fits = end - begin <= tally.slots;
        int total = line_up(lineup, begin, fits ? int(end - begin) : 0);
        fits &= add_stretch(job, tally, lineup, first_buyer, total);
        if (__syncthreads_or(!fits)) return false;
    }
    return true;
}

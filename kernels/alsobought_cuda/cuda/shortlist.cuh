// Selecting: a pair joins the shortlist only if it beats a bar that k others reach. Only the last few are
// ever sorted.

// Where finished lists go, each in a room of its own.
struct Lists {
    const long long* room_starts;
    unsigned long long* keys;
    int* supports;
    int* lengths;
    int k;
    int most_kept;           // a trim keeps from k up to so many keys: the wider that range, the quicker it is
    int shortlist_capacity;  // 0 where k is so large that the shortlist lives in the list's own room
};

struct Shortlist {
    const Lists& lists;
    int list;
    Key* keys;
    int* supports;
    unsigned* filled;  // passes `capacity` when an offer is turned down
    unsigned capacity;
    Key bar = 0;  // the least key that the last trim kept

    // It can be used after the block's next barrier.
    __device__ Shortlist(Arena& arena, const Lists& of_job, int which)
        : lists(of_job),
          list(which),
          keys(arena.take<Key>(lists.shortlist_capacity)),
          supports(arena.take<int>(lists.shortlist_capacity)),
          filled(arena.take<unsigned>(2)),
          capacity(lists.shortlist_capacity) {
        if (capacity == 0) {
            keys = lists.keys + lists.room_starts[list];
            supports = lists.supports + lists.room_starts[list];
            capacity = unsigned(lists.room_starts[list + 1] - lists.room_starts[list]);
        }
        if (threadIdx.x == 0) *filled = 0;
    }

    // Offers every pair that beats the bar. Threads run through the pairs without waiting for each other, and
    // meet only when the shortlist is full.
    template <typename Pairs> __device__ __forceinline__ void select(const Pairs& pairs) {
        for (unsigned pair = threadIdx.x;;) {
            for (; pair < pairs.size(); pair += blockDim.x) {
                Key key = pairs.key_above(bar, pair);
                if (key && !offer(key, pairs.support(pair))) break;
            }
            if (!__syncthreads_or(pair < pairs.size())) return;
            trim(capacity);
            pairs.raise_bounds(bar);
        }
    }

    // Writes the best k to the list's room, in order.
    __device__ __forceinline__ void finish() {
        if (*filled > lists.most_kept) trim(*filled);
        unsigned held = *filled, length = min(held, unsigned(lists.k));
        sort(held);
        for (unsigned rank = threadIdx.x; rank < length; rank += blockDim.x) {
            lists.keys[lists.room_starts[list] + rank] = keys[rank];
            lists.supports[lists.room_starts[list] + rank] = supports[rank];
        }
        if (threadIdx.x == 0) lists.lengths[list] = length;
    }

    __device__ bool offer(Key key, int support) const {
        unsigned place = atomicAdd(filled, 1u);
        if (place >= capacity) return false;
        keys[place] = key;
        supports[place] = support;
        return true;
    }

    // Raises the bar, and offers again the keys that reach it. None lands on a key that has yet to be read.
    __device__ __forceinline__ void trim(unsigned length) {
        bar = next_bar(length);
        if (threadIdx.x == 0) *filled = 0;
        for (unsigned first = 0; first < length; first += blockDim.x) {
            unsigned place = first + threadIdx.x;
            Key key = place < length ? keys[place] : 0;
            int support = place < length ? supports[place] : 0;
            __syncthreads();
            if (key >= bar) offer(key, support);
        }
        __syncthreads();
    }

    // A key that from k to `most_kept` keys reach, found as quickselect would, but without moving any.
    __device__ __forceinline__ Key next_bar(unsigned length) const {
        Key too_low = 0, too_high = ~0ULL;
        for (unsigned draw = lane();; draw += WARP) {
            Key drawn = keys[scattered(draw, length)];  // every warp draws the same
            unsigned between = __ballot_sync(WHOLE_WARP, too_low < drawn && drawn < too_high);
            if (!between) continue;
            Key pivot = keys[scattered(draw - lane() + __ffs(between) - 1, length)];
            unsigned reaching = 0;
            for (unsigned place = threadIdx.x; place - threadIdx.x < length; place += blockDim.x)
                reaching += __syncthreads_count(place < length && keys[place] >= pivot);
            if (reaching < lists.k) {
                too_high = pivot;
            } else if (reaching > lists.most_kept) {
                too_low = pivot;
            } else {
                return pivot;
            }
        }
    }

    // Best first. All of this bitonic network's comparisons point one way, so any length needs no padding.
    __device__ __forceinline__ void sort(unsigned length) const {
        for (unsigned run = 1; run < length; run *= 2) {
            for (unsigned stride = run; stride > 0; stride /= 2) {
                unsigned partner = stride == run ? 2 * run - 1 : stride;
                for (unsigned pair = threadIdx.x;; pair += blockDim.x) {
                    unsigned low = 2 * pair - (pair & (stride - 1));
                    if (low >= length) break;
                    if ((low ^ partner) < length) put_in_order(low, low ^ partner);
                }
                __syncthreads();
            }
        }
    }

    __device__ void put_in_order(unsigned low, unsigned high) const {
        Key first = keys[low], second = keys[high];
        if (first > second) return;
        int support = supports[low];
        keys[low] = second;
        keys[high] = first;
        supports[low] = supports[high];
        supports[high] = support;
    }
};

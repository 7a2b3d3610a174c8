// Scoring and selecting: a pair joins the shortlist only if it beats the k-th best that is known.

struct Shortlist {
    Key* keys;
    int* supports;
    unsigned* filled;  // passes `capacity` when an offer is turned down
    unsigned capacity;
    Key bar;  // the k-th best at the last trim, or 0

    __device__ bool offer(Key key, int support) const {
        unsigned place = atomicAdd(filled, 1u);
        if (place >= capacity) return false;
        keys[place] = key;
        supports[place] = support;
        return true;
    }

    // Best first. All of this bitonic network's comparisons point one way, so any length needs no padding.
    __device__ void sort(unsigned length) const {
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

    // Makes room in a full shortlist, and raises the bar.
    __device__ void trim(int k) {
        sort(capacity);
        bar = keys[k - 1];
        if (threadIdx.x == 0) *filled = k;
        __syncthreads();
    }
};

// The key of the pair in a slot, or 0 if it has no score to list.
__device__ __forceinline__ Key score_slot(const TopK& job, int row, const Tally& tally, int slot) {
    if (tally.support(slot) < job.min_support) return 0;
    long long dot = tally.dot(slot);
    if constexpr (COUNTING == WEIGHTS) {
        if (dot <= 0) return 0;
    }
    int column = tally.column(slot);
    double a = job.column_terms[column], b = job.column_terms[1LL * job.columns + column];
    double exact = score(job.scalars, double(dot), job.row_terms + 1LL * row * ROW_TERMS, a, b);
    return exact >= SMALLEST_SCORE ? key_of(float(exact), column) : 0;
}

__device__ __forceinline__ bool may_list(const TopK& job, int row, int column) {
    if (job.candidates && !job.candidates[column]) return false;
    if (job.row_groups && job.row_groups[row] == job.column_groups[column]) return false;
    if (!job.exclusion_starts) return true;
    long long end = job.exclusion_starts[row + 1];
    long long place = first_above(job.exclusions, job.exclusion_starts[row], end, column - 1);
    return place == end || job.exclusions[place] != column;
}

// Threads run through their slots without waiting for each other, and meet only when the shortlist is full.
__device__ __forceinline__ void select(const TopK& job, int row, const Tally& tally, Shortlist& shortlist) {
    int slot = threadIdx.x;
    while (true) {
        for (; slot < tally.slots; slot += blockDim.x) {
            Key key = score_slot(job, row, tally, slot);
            if (key <= shortlist.bar || !may_list(job, row, column_of(key))) continue;
            if (!shortlist.offer(key, tally.support(slot))) break;
        }
        if (!__syncthreads_or(slot < tally.slots)) return;
        shortlist.trim(job.k);
    }
}

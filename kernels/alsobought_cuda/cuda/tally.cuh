// Counting: one row's sums for a tile of columns, in shared memory.

constexpr int COUNTER_WORDS = COUNTING == COUNTS ? 1 : 3;  // the support, and the two halves of d

// A tile that fits has a slot for each column. A wider one is a hash table, with one more word in each slot
// for its column. Either is stored word by word, which spreads neighbouring slots over the memory's banks.
struct Tally {
    unsigned* words;
    int first, last;  // the tile's columns, without `last`
    int slots;
    bool hashed;

    __device__ unsigned* supports() const { return words; }
    __device__ unsigned* lows() const { return words + slots; }
    __device__ unsigned* highs() const { return words + 2 * slots; }
    __device__ unsigned* tenants() const { return words + COUNTER_WORDS * slots; }  // column + 1, or 0

    __device__ void clear() const {
        int used = (COUNTER_WORDS + hashed) * slots;
        for (int word = threadIdx.x; word < used; word += blockDim.x) words[word] = 0;
    }

    // The column's slot, or -1 if the table is too crowded to give it one.
    __device__ int claim(int column, int most_probes) const {
        if (!hashed) return column - first;
        unsigned tenant = column + 1;
        int slot = scattered(tenant, slots);
        for (int probe = 0; probe < most_probes; ++probe) {
            unsigned found = atomicCAS(&tenants()[slot], 0u, tenant);
            if (found == 0 || found == tenant) return slot;
            slot = slot + 1 == slots ? 0 : slot + 1;
        }
        return -1;
    }

    // Shared memory adds 32 bits in hardware but 64 in a retry loop, so d is summed in halves, with a carry.
    __device__ void add(int slot, long long amount) const {
        atomicAdd(&supports()[slot], 1u);
        if constexpr (COUNTING != COUNTS) {
            unsigned low = unsigned(amount), high = unsigned(amount >> 32);
            unsigned before = atomicAdd(&lows()[slot], low);
            high += before + low < low;
            if (high) atomicAdd(&highs()[slot], high);
        }
    }

    __device__ int column(int slot) const { return hashed ? int(tenants()[slot]) - 1 : first + slot; }
    __device__ int support(int slot) const { return supports()[slot]; }
    __device__ long long dot(int slot) const {
        if constexpr (COUNTING == COUNTS) return support(slot);
        return (unsigned long long)highs()[slot] << 32 | lows()[slot];
    }
};

// Adds the source's updates that lie in the tile. Returns false, in every thread, if they have more columns
// than the tally has slots for.
template <typename Source>
__device__ __forceinline__ bool count(const Source& source, const Tally& tally, const Lineup& lineup,
                                      int most_probes) {
    auto add = [&](Update update) {
        if (update.column < tally.first || update.column >= tally.last) return true;
        int slot = tally.claim(update.column, most_probes);
        if (slot >= 0) tally.add(slot, 1LL * update.left * update.right);
        return slot >= 0;
    };
    tally.clear();
    for (long long first = source.visits.begin; first < source.visits.end; first += blockDim.x) {
        long long visit = first + threadIdx.x;
        Span span = visit < source.visits.end ? source.entries(visit, tally.first, tally.last) : Span{0, 0};
        if (!lineup.for_each_update(source, first, span, add)) return false;
    }
    return true;
}

// A block makes one row's list: for each tile of columns it counts, then scores and selects.

#include "basics.cuh"
#include "job.cuh"

enum Counting { COUNTS, WEIGHTS, WINDOWS };

// Written for each variant: COUNTING, MOST_THREADS, ROW_TERMS, SMALLEST_SCORE and the traced `score`.
#include "variant.cuh"

#include "tally.cuh"
#include "count.cuh"
#include "select.cuh"

extern __shared__ unsigned long long shared_memory[];

// Hands out shared memory, wide types first. `Team.shared_bytes` on the host adds up the same arrays.
struct Arena {
    void* next;

    template <typename Element> __device__ Element* take(int count) {
        Element* taken = static_cast<Element*>(next);
        next = taken + count;
        return taken;
    }
};

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1) top_k(const TopK job) {
    int list = int(job.queue[blockIdx.x]);
    int row = job.rows[list];

    Arena arena = {shared_memory};
    Lineup lineup;
    Shortlist shortlist;
    lineup.shifts = arena.take<long long>(blockDim.x);
    shortlist.keys = arena.take<Key>(job.shortlist_capacity);
    shortlist.supports = arena.take<int>(job.shortlist_capacity);
    shortlist.filled = arena.take<unsigned>(1);
    lineup.ends = arena.take<int>(blockDim.x);
    lineup.warp_totals = arena.take<int>(warps());
    unsigned* tally_words = arena.take<unsigned>(job.tally_words);

    shortlist.capacity = job.shortlist_capacity;
    if (shortlist.capacity == 0) {
        shortlist.keys = job.keys + job.room_starts[list];
        shortlist.supports = job.supports + job.room_starts[list];
        shortlist.capacity = unsigned(job.room_starts[list + 1] - job.room_starts[list]);
    }
    shortlist.bar = 0;
    if (threadIdx.x == 0) *shortlist.filled = 0;

    // As few tiles as will do: a light row is one hash table over all columns, and a heavy row is dense
    // tiles. The width assumes that columns are spread evenly. Where they are not, it is halved until a tile
    // fits.
    int dense_width = job.tally_words / COUNTER_WORDS;
    int hash_slots = int(min(job.wanted_slots[list], 1LL * job.tally_words / (COUNTER_WORDS + 1)));
    long long hash_tiles = (job.wanted_slots[list] + hash_slots - 1) / hash_slots;
    int width = int((job.columns + hash_tiles - 1) / hash_tiles);

    for (int first = 0; first < job.columns;) {
        width = min(max(width, dense_width), job.columns - first);
        bool hashed = width > dense_width;
        Tally tally = {tally_words, first, first + width, hashed ? hash_slots : width, hashed};
        if (count(job, row, tally, lineup)) {
            select(job, row, tally, shortlist);
            first += width;
        } else {
            width /= 2;
        }
    }

    unsigned filled = *shortlist.filled;
    unsigned length = min(filled, unsigned(job.k));
    shortlist.sort(filled);
    for (unsigned rank = threadIdx.x; rank < length; rank += blockDim.x) {
        job.keys[job.room_starts[list] + rank] = shortlist.keys[rank];
        job.supports[job.room_starts[list] + rank] = shortlist.supports[rank];
    }
    if (threadIdx.x == 0) job.lengths[list] = length;
}

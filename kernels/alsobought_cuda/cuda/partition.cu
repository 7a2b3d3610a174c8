// A block visits one slice of a heavy row's buyers, and writes out their updates, grouped by part.

#include "basics.cuh"
#include "variant.cuh"
#include "lineup.cuh"
#include "operands.cuh"
#include "heavy.cuh"

struct Partition {
    Operands operands;
    HeavyRows heavy;
    const int* owners;  // the heavy row of each block
    int longest_span;

    unsigned long long* written;  // the updates that have been given a place so far
    long long* piece_begins;
    int* piece_lengths;
    int* update_columns;  // numbered within their part
    int* update_lefts;    // this and the next are null where there are only counts
    int* update_rights;
};

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1) partition(const Partition job) {
    Arena arena;
    Lineup lineup(arena, job.longest_span);
    long long& slice_begin = *arena.take<long long>(1);
    unsigned* cursors = arena.take<unsigned>(blockDim.x);  // for each part; there are no more than threads

    int owner = job.owners[blockIdx.x], slice = int(blockIdx.x - job.heavy.slice_starts[owner]);
    HeavyRow heavy(job.heavy, owner);
    Histories histories(job.operands, heavy.row);
    long long buyers = histories.visits.end - histories.visits.begin;
    long long first = histories.visits.begin + buyers * slice / heavy.slices;
    long long last = histories.visits.begin + buyers * (slice + 1) / heavy.slices;
    long long buyer = first + threadIdx.x;
    Span history = buyer < last ? histories.entries(buyer, 0, histories.width()) : Span{0, 0};
    unsigned parts = heavy.parts;

    // A counting sort: measure the pieces, place them, and fill them while the histories are in the cache.
    cursors[threadIdx.x] = 0;
    lineup.for_each_update(histories, first, history, [&](Update update) {
        atomicAdd(&cursors[update.column % parts], 1u);
        return true;
    });

    int length = cursors[threadIdx.x];
    unsigned long long total = lineup.lay_out(0, length);
    int offset = cursors[threadIdx.x] = lineup.ends[threadIdx.x] - length;
    if (threadIdx.x == 0) slice_begin = atomicAdd(job.written, total);

    lineup.for_each_update(histories, first, history, [&](Update update) {
        long long place = slice_begin + atomicAdd(&cursors[update.column % parts], 1u);
        job.update_columns[place] = update.column / parts;
        if constexpr (COUNTING != COUNTS) {
            job.update_lefts[place] = update.left;
            job.update_rights[place] = update.right;
        }
        return true;
    });
    if (threadIdx.x < parts) {
        job.piece_begins[heavy.piece(threadIdx.x, slice)] = slice_begin + offset;
        job.piece_lengths[heavy.piece(threadIdx.x, slice)] = length;
    }
}

// A block makes the list of one part of a heavy row's columns, from the pieces that `partition` wrote.

#include "basics.cuh"
#include "variant.cuh"
#include "lineup.cuh"
#include "heavy.cuh"
#include "listing.cuh"

struct TopKOfPart {
    HeavyRows heavy;
    Listing listing;                // block b makes list b
    const int* owners;              // the heavy row of each block
    const long long* wanted_slots;  // for each heavy row: those of one part
    int columns;

    const long long* piece_begins;
    const int* piece_lengths;
    const int* update_columns;
    const int* update_lefts;
    const int* update_rights;
};

// The updates of one part. A visit is one of its pieces.
struct Pieces {
    const TopKOfPart& job;
    Span visits;
    int part, parts;

    // A piece is in no order, so it is read whole for any tile. A part is seldom more than one.
    __device__ __forceinline__ Span entries(long long piece, int, int) const {
        return {job.piece_begins[piece], job.piece_begins[piece] + job.piece_lengths[piece]};
    }

    __device__ __forceinline__ Update read(long long, long long entry) const {
        if constexpr (COUNTING == COUNTS) return {job.update_columns[entry], 1, 1};
        return {job.update_columns[entry], job.update_lefts[entry], job.update_rights[entry]};
    }

    __device__ int width() const { return (job.columns - 1 - part) / parts + 1; }
    __device__ int column(int own_column) const { return own_column * parts + part; }
};

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1) top_k_of_part(const TopKOfPart job) {
    int owner = job.owners[blockIdx.x], part = int(blockIdx.x - job.heavy.part_starts[owner]);
    HeavyRow heavy(job.heavy, owner);
    Pieces pieces = {job, {heavy.piece(part, 0), heavy.piece(part + 1, 0)}, part, heavy.parts};
    make_list(job.listing, blockIdx.x, heavy.row, pieces, job.wanted_slots[owner]);
}

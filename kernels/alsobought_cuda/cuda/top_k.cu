// A block makes the list of one whole row, from its buyers' histories.

#include "basics.cuh"
#include "variant.cuh"
#include "lineup.cuh"
#include "operands.cuh"
#include "listing.cuh"

struct TopK {
    Operands operands;
    Listing listing;
    const long long* queue;  // block b makes list `queue[b]` of the batch

    // For each list of the batch.
    const int* rows;
    const long long* wanted_slots;
};

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1) top_k(const TopK job) {
    int list = int(job.queue[blockIdx.x]), row = job.rows[list];
    make_list(job.listing, list, row, Histories(job.operands, row), job.wanted_slots[list]);
}

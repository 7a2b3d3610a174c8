// A block makes a heavy row's list from those of its parts, no two of which share a column.

#include "basics.cuh"
#include "shortlist.cuh"

struct Merge {
    Lists lists;
    const long long* queue;  // block b makes list `queue[b]` of the batch, which is heavy row b

    const long long* part_starts;
    const long long* part_room_starts;  // all parts of a row have as much room
    const unsigned long long* part_keys;
    const int* part_supports;
    const int* part_lengths;
};

// Every place in the rooms of a row's parts, as the pairs that a shortlist selects from.
struct PartLists {
    const Merge& job;
    long long first_part, begin;
    unsigned parts, room;

    __device__ unsigned size() const { return parts * room; }
    __device__ int support(unsigned place) const { return job.part_supports[begin + place]; }
    __device__ void raise_bounds(Key) const {}

    __device__ Key key_above(Key bar, unsigned place) const {
        if (place % room >= job.part_lengths[first_part + place / room]) return 0;
        Key key = job.part_keys[begin + place];
        return key > bar ? key : 0;
    }
};

extern "C" __global__ void merge(const Merge job) {
    Arena arena;
    Shortlist shortlist(arena, job.lists, int(job.queue[blockIdx.x]));
    long long first_part = job.part_starts[blockIdx.x], begin = job.part_room_starts[first_part];
    unsigned parts = unsigned(job.part_starts[blockIdx.x + 1] - first_part);
    unsigned room = unsigned(job.part_room_starts[first_part + 1] - begin);
    __syncthreads();
    shortlist.select(PartLists{job, first_part, begin, parts, room});
    shortlist.finish();
}

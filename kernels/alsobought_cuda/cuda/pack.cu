// Closes the gaps between a batch's lists and unpacks their keys, so that only the table crosses to the host.

#include "basics.cuh"

struct Pack {
    const long long* room_starts;  // where each list lies in `keys` and `supports`
    const unsigned long long* keys;
    const int* supports;
    const long long* packed_starts;  // where it goes in the three arrays below
    int* packed_neighbours;
    float* packed_scores;
    int* packed_supports;
    long long lists;
};

extern "C" __global__ void pack(const Pack job) {
    long long step = 1LL * gridDim.x * warps();
    for (long long list = 1LL * blockIdx.x * warps() + warp(); list < job.lists; list += step) {
        long long begin = job.packed_starts[list], end = job.packed_starts[list + 1];
        long long shift = job.room_starts[list] - begin;
        for (long long place = begin + lane(); place < end; place += WARP) {
            Key key = job.keys[place + shift];
            job.packed_neighbours[place] = column_of(key);
            job.packed_scores[place] = score_of(key);
            job.packed_supports[place] = job.supports[place + shift];
        }
    }
}

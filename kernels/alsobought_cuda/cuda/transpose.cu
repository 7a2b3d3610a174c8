// From each customer's items to each row's buyers. Sums of integers need no order, so nothing is sorted.

#include "basics.cuh"

struct Transpose {
    const long long* left_starts;
    const int* left_indices;
    const long long* right_starts;
    unsigned long long* cursors;  // each row's next free place in `buyers`
    unsigned long long* updates;  // for each row, the summed lengths of its buyers' histories
    int* buyers;
    long long* origins;  // the entry of `left` behind each buyer, or null if nothing needs it
    long long entries;
    long long customers;
};

extern "C" __global__ void transpose(const Transpose job) {
    long long step = 1LL * gridDim.x * blockDim.x;
    for (long long entry = 1LL * blockIdx.x * blockDim.x + threadIdx.x; entry < job.entries; entry += step) {
        int customer = int(first_above(job.left_starts, 0LL, job.customers, entry) - 1);
        int row = job.left_indices[entry];
        unsigned long long history = job.right_starts[customer + 1] - job.right_starts[customer];
        unsigned long long place = atomicAdd(&job.cursors[row], 1ULL);
        atomicAdd(&job.updates[row], history);
        job.buyers[place] = customer;
        if (job.origins) job.origins[place] = entry;
    }
}

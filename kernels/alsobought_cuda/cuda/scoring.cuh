// Scoring the pairs in a tally, but for those that cannot reach the bar.
//
// As on the CPU, columns fall into bands, and the form's score with a band's best terms is a ceiling for all
// of its columns. That gives each band a dot product up to which its pairs are hopeless.

struct Scoring {
    const double* scalars;
    const double* row_terms;
    const double* column_terms;  // a and b, side by side
    const unsigned char* bands;  // of each column
    const double* band_terms;    // no column of a band has smaller terms, and none at all than band 0

    // What may be listed. A null array rules nothing out.
    const bool* candidates;
    const long long* exclusion_starts;
    const int* exclusions;
    const int* row_groups;
    const int* column_groups;
    int min_support;
};

// Dot products are bounded on a scale from 1 to 2**63, with eight steps to each doubling.
constexpr int STEP_BITS = 3, STEPS = 63 << STEP_BITS;

__device__ __forceinline__ float dot_at(int step) {
    return __uint_as_float(__float_as_uint(1.0f) + (step << (23 - STEP_BITS)));
}

// A tally's slots, as the pairs that a shortlist selects from.
template <typename Source> struct ScoredPairs {
    const Scoring& scoring;
    const Source& source;
    const Tally& tally;
    int row;
    long long* hopeless;  // for each band, in shared memory; written once there is a bar

    __device__ unsigned size() const { return tally.slots; }
    __device__ int support(int slot) const { return tally.support(slot); }

    // The key of the pair in a slot, or 0 unless it beats the bar and may be listed.
    __device__ __forceinline__ Key key_above(Key bar, int slot) const {
        if (tally.support(slot) < scoring.min_support) return 0;
        long long dot = tally.dot(slot);
        if (dot <= (bar ? hopeless[0] : 0)) return 0;
        int column = source.column(tally.column(slot));
        if (bar && dot <= hopeless[scoring.bands[column]]) return 0;
        double exact = score_with(double(dot), scoring.column_terms + 2LL * column);
        Key key = key_of(float(exact), column);
        return exact >= SMALLEST_SCORE && key > bar && may_list(column) ? key : 0;
    }

    // One thread for each band bisects the scale for the last dot product whose ceiling is below the bar.
    __device__ __forceinline__ void raise_bounds(Key bar) const {
        if (threadIdx.x < BANDS) {
            int low = -1, high = STEPS;
            while (high - low > 1) {
                int middle = (low + high) / 2;
                double ceiling = score_with(dot_at(middle) * SLACK, scoring.band_terms + 2 * threadIdx.x);
                (key_of(float(ceiling), 0) < bar ? low : high) = middle;
            }
            hopeless[threadIdx.x] = (long long)dot_at(low);  // 0 if even the first step may reach it
        }
        __syncthreads();
    }

    __device__ __forceinline__ double score_with(double dot, const double* terms) const {
        return score(scoring.scalars, dot, scoring.row_terms + 1LL * row * ROW_TERMS, terms[0], terms[1]);
    }

    __device__ __forceinline__ bool may_list(int column) const {
        if (scoring.candidates && !scoring.candidates[column]) return false;
        if (scoring.row_groups && scoring.row_groups[row] == scoring.column_groups[column]) return false;
        if (!scoring.exclusion_starts) return true;
        long long end = scoring.exclusion_starts[row + 1];
        long long place = first_above(scoring.exclusions, scoring.exclusion_starts[row], end, column - 1);
        return place == end || scoring.exclusions[place] != column;
    }
};

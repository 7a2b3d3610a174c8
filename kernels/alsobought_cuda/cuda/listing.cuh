// How a block makes one list: for each tile of columns it counts, then scores and selects.

#include "tally.cuh"
#include "shortlist.cuh"
#include "scoring.cuh"

struct Listing {
    Scoring scoring;
    Lists lists;
    int tally_words;
    int most_probes;
    int longest_span;
};

// `wanted_slots` is the size of a hash table that would hold all of the source's updates.
template <typename Source>
__device__ __forceinline__ void make_list(const Listing& job, int list, int row, const Source& source,
                                          long long wanted_slots) {
    Arena arena;
    Lineup lineup(arena, job.longest_span);
    Shortlist shortlist(arena, job.lists, list);
    long long* hopeless = arena.take<long long>(BANDS);
    unsigned* tally_words = arena.take<unsigned>(job.tally_words);

    // As few tiles as will do: few updates are one hash table over all columns, and many are dense tiles.
    // The width assumes that columns are spread evenly. Where they are not, it is halved until a tile fits.
    int columns = source.width(), dense_width = job.tally_words / COUNTER_WORDS;
    int hash_slots = int(min(wanted_slots, 1LL * job.tally_words / (COUNTER_WORDS + 1)));
    long long hash_tiles = (wanted_slots + hash_slots - 1) / hash_slots;
    int width = int((columns + hash_tiles - 1) / hash_tiles);

    for (int first = 0; first < columns;) {
        width = min(max(width, dense_width), columns - first);
        bool hashed = width > dense_width;
        Tally tally = {tally_words, first, first + width, hashed ? hash_slots : width, hashed};
        if (count(source, tally, lineup, job.most_probes)) {
            shortlist.select(ScoredPairs<Source>{job.scoring, source, tally, row, hopeless});
            first += width;
        } else {
            width /= 2;
        }
    }
    shortlist.finish();
}

// The arguments of `top_k`: the engine's Job, a batch of its rows, and the shape of shared memory.

struct TopK {
    // The left operand, by row.
    const long long* buyer_starts;
    const int* buyers;
    const int* buyer_values;   // null where all are 1
    const long long* origins;  // under windows: the entry of `left` behind each buyer

    // The right operand, by customer. A history's columns ascend.
    const long long* history_starts;
    const int* histories;
    const int* history_values;  // null where all are 1
    int columns;

    // Time windows.
    const long long* left_time_starts;
    const long long* left_times;
    const long long* right_time_starts;
    const long long* right_times;
    const long long* spans;
    int span_count;
    bool ordered;

    // Scores.
    const double* scalars;
    const double* row_terms;
    const double* column_terms;

    // What may be listed. A null array rules nothing out.
    const bool* candidates;
    const long long* exclusion_starts;
    const int* exclusions;
    const int* row_groups;
    const int* column_groups;
    int min_support;
    int k;

    // The batch, with one element for each of its lists. Block b makes list `queue[b]`.
    const long long* queue;
    const int* rows;
    const long long* wanted_slots;  // the size of a hash table that would hold the whole row
    const long long* room_starts;   // where the list goes in `keys` and `supports`
    unsigned long long* keys;
    int* supports;
    int* lengths;

    // Shared memory.
    int tally_words;
    int shortlist_capacity;  // 0 where k is so large that the shortlist lives in the list's own room
    int most_probes;
};

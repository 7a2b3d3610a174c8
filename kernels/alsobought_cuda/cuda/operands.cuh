// The job's two matrices, from which a row's updates are read: each buyer adds their history.

struct Operands {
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
};

// The number of time windows that hold the closest purchases of two entries.
__device__ __forceinline__ int grade(const Operands& operands, long long left_entry, long long right_entry) {
    const long long* left = operands.left_times + operands.left_time_starts[left_entry];
    const long long* left_end = operands.left_times + operands.left_time_starts[left_entry + 1];
    const long long* right = operands.right_times + operands.right_time_starts[right_entry];
    const long long* right_end = operands.right_times + operands.right_time_starts[right_entry + 1];
    unsigned long long closest = ~0ULL;
    while (left < left_end && right < right_end) {
        unsigned long long from = *left, to = *right;
        if (*right > *left) {
            closest = min(closest, to - from);
            ++left;
        } else {
            if (!operands.ordered) closest = min(closest, from - to);
            ++right;
        }
    }
    int holding = 0;
    for (int span = 0; span < operands.span_count; ++span)
        holding += closest <= (unsigned long long)operands.spans[span];
    return holding;
}

// The updates of one row. A visit is one of its buyers.
struct Histories {
    const Operands& operands;
    Span visits;

    __device__ Histories(const Operands& of_job, int row)
        : operands(of_job), visits{of_job.buyer_starts[row], of_job.buyer_starts[row + 1]} {}

    // The entries of a buyer's history with the columns from `first` up to `last`.
    __device__ __forceinline__ Span entries(long long buyer, int first, int last) const {
        int customer = operands.buyers[buyer];
        long long begin = operands.history_starts[customer], end = operands.history_starts[customer + 1];
        if (first > 0) begin = first_above(operands.histories, begin, end, first - 1);
        if (last < operands.columns) end = first_above(operands.histories, begin, end, last - 1);
        return {begin, end};
    }

    __device__ __forceinline__ Update read(long long buyer, long long entry) const {
        Update update = {operands.histories[entry], 1, 1};
        if constexpr (COUNTING == WEIGHTS) {
            if (operands.buyer_values) update.left = operands.buyer_values[buyer];
            if (operands.history_values) update.right = operands.history_values[entry];
        }
        if constexpr (COUNTING == WINDOWS) {
            update.left = grade(operands, operands.origins[buyer], entry);
            if (update.left == 0) update.column = -1;
        }
        return update;
    }

    __device__ int width() const { return operands.columns; }
    __device__ int column(int own_column) const { return own_column; }
};

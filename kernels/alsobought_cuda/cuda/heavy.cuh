// How heavy rows are cut up, so that many blocks can share each and visit its buyers only once.
//
// A row's buyers are cut into slices, and its columns into parts: of n parts, part p has the columns p, p + n,
// p + 2n and so on, so that a run of popular columns is shared out too. A piece is the updates that one slice
// has for one part. `partition` writes the pieces, `top_k_of_part` counts them, and `merge` joins the lists.

// Each array has an element for each heavy row, and the starts have one more.
struct HeavyRows {
    const int* rows;
    const long long* slice_starts;
    const long long* part_starts;
    const long long* piece_starts;
};

struct HeavyRow {
    int row, slices, parts;
    long long first_piece;

    __device__ HeavyRow(const HeavyRows& heavy, int nth)
        : row(heavy.rows[nth]),
          slices(int(heavy.slice_starts[nth + 1] - heavy.slice_starts[nth])),
          parts(int(heavy.part_starts[nth + 1] - heavy.part_starts[nth])),
          first_piece(heavy.piece_starts[nth]) {}

    // A part's pieces are consecutive.
    __device__ long long piece(int part, int slice) const { return first_piece + 1LL * part * slices + slice; }
};

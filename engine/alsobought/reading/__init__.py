"""From a file, frame or matrix to Purchases."""

from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.contract import Sparse
from alsobought.ids import Ids
from alsobought.purchases import Purchases


def read(source: Any, *, keep_times: bool = False, **options: Any) -> Purchases:
    matrix = source.tocsr()
    values = None if (matrix.data == 1).all() else matrix.data
    return Purchases(
        matrix=Sparse(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
            values,
            matrix.shape[1],
        ),
        items=Ids(pa.array(np.arange(matrix.shape[1]))),
        customers=Ids(pa.array(np.arange(matrix.shape[0]))),
    )

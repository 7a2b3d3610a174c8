"""How much more memory a device's allocator can give."""

import sys

from alsobought.contract.transfers import Namespace


def free_device_memory(cupy: Namespace) -> int:
    """The bytes that the driver has free on the current device, and those that the allocator holds ready.

    Importing cuDF hands CuPy's allocations to RMM. A pool of RMM's does not tell how much of it is in use, so
    all of it counts: an allocation that then fails makes the batch smaller, or the job go to the CPU.
    """
    own_pool, allocator = cupy.get_default_memory_pool(), cupy.cuda.get_allocator()
    if allocator == own_pool.malloc:
        return int(cupy.cuda.Device().mem_info[0] + own_pool.free_bytes())
    own_pool.free_all_blocks()  # no other allocator can use them
    pooled = 0
    if getattr(allocator, "__module__", None) == "rmm.allocators.cupy":
        resource = sys.modules["rmm"].mr.get_current_device_resource()
        while resource is not None and not hasattr(resource, "pool_size"):  # adaptors may wrap the pool
            resource = getattr(resource, "upstream_mr", None)
        pooled = 0 if resource is None else resource.pool_size()
    return int(cupy.cuda.Device().mem_info[0] + pooled)

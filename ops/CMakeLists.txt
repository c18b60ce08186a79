fusewell_library(ops fusewell_tiling hwy::hwy Threads::Threads)

fusewell_test(tiling fusewell_tiling)

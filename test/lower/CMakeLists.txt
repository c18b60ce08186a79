fusewell_test(lower fusewell_ops)

fusewell_test(ops fusewell_ops)

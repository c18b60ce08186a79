fusewell_test(reference fusewell_ops)

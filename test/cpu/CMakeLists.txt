fusewell_test(cpu fusewell_ops)

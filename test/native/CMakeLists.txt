fusewell_test(native fusewell_proto)

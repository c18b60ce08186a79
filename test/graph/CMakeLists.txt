fusewell_test(graph fusewell_graph)

"""The compiler for constant weights: model, to graph, to pipelined graph, to Amaranth."""

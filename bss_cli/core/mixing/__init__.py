"""Making mixtures: draw what the options leave open, build the filters, level the sources, render by block."""

"""Files to files: one mix, one separation, one evaluation, and batches of them."""

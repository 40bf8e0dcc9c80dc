"""Winter et al.'s model: known filters, and a cepstrum per source and frame."""

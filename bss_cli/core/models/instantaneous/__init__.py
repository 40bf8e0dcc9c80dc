"""Sources that reach the mics through gains alone."""

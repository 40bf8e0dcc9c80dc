"""Arrays to arrays: no paths, no printing."""

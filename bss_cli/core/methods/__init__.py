"""A file a method, each with `fit(problem, options)`. None imports another."""

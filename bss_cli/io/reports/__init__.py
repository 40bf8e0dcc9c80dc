"""Reports, a file a format."""

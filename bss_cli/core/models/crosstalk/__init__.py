"""Close mics that hear each other's talkers."""

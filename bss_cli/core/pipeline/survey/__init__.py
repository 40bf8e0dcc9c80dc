"""What can be measured of a recording before anything is decided."""

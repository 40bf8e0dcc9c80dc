"""What kind of recording it is, and which method suits it."""

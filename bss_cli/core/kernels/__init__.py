"""Arrays in, arrays out: small linear algebra, and the tricks that make it fast."""

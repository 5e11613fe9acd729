"""Statistics: numbers in, numbers out. Pure, seeded and the same on every Python."""

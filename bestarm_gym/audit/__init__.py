"""Checking that "δ-correct" is true, by searching for an instance on which it is not."""

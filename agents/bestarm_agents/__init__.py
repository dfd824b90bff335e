"""The reference agents."""

"""Running agents on tasks, and scoring what they did."""

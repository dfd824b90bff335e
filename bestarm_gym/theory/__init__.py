"""How hard an instance is, and what any agent must pay. Pure functions of the means."""

"""The `bestarm` command. Each command loads its heavy libraries only when it runs."""

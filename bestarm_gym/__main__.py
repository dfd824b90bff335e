"""`python -m bestarm_gym` is `bestarm`."""

from bestarm_gym.cli.app import main

if __name__ == "__main__":
    main()

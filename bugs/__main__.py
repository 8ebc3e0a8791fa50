"""`python -m bugs` is the `bugs` command."""

from bugs.fronts.cli import main

if __name__ == "__main__":
    main()

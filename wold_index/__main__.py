"""`python -m wold_index` is the `wold-index` command."""

from wold_index.cli import main

if __name__ == "__main__":
    main()

"""`python -m so101_bringup` is the `so101` command."""

from so101_bringup.cli import main

if __name__ == "__main__":
    main()

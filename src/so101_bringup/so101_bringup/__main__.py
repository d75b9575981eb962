"""`python -m so101_bringup` is the `so101` command."""

from so101.cli.app import main

if __name__ == "__main__":
    main()

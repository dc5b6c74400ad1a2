"""`python -m everystep`."""

from everystep.cli import main

if __name__ == "__main__":
    main(prog_name="everystep")

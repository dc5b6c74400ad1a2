"""`python -m everystep`."""

from everystep.tools.cli import main

if __name__ == "__main__":
    main(prog_name="everystep")

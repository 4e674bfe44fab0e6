"""`python -m evalframe`."""

from evalframe.cli import main

if __name__ == "__main__":
    main()

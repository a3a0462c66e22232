"""`python -m ctridge`."""

from ctridge.cli import program

if __name__ == "__main__":
    program()

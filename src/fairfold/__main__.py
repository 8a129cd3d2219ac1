"""`python -m fairfold`."""

from fairfold.cli.main import main

if __name__ == "__main__":
    main()

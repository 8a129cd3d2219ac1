"""Not from the installer's records, which a job in a conda environment does not see."""

VERSION = "0.1.0"

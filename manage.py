#!/usr/bin/env python
"""Django's commands; the same as `graticule manage`."""

from graticule.cli import manage

if __name__ == "__main__":
    manage()

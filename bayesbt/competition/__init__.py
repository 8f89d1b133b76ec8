"""Leagues and cups: their `formats`, real `standings` and `simulation`. A `season` adds a fit to those."""

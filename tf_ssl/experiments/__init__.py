"""Experiments as data: a grid of runs, what to measure on each, and the published figures."""

"""One action on all the runs that a filter matches, for the command line and the dashboard.

The runs are selected once, each with its revision, and their count is shown. The action then takes
just those, a batch at a time, and refuses any that has changed since.
"""

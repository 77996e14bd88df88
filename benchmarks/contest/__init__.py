"""The parts of frontier.py: who takes part, how they are measured, the table and the chart."""

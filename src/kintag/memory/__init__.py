"""The labelled examples, their index and their vote."""

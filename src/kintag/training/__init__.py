"""Everything that produces a model folder."""
